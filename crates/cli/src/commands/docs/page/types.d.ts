// For the type check of the scripts. It is not part of the page.

// The catalog, as `catalog.rs` and `sources.rs` write it.
interface Catalog {
  description: string | null;
  version: number;
  domains: { name: string | null; description: string | null; optional: boolean }[];
  nodes: NodeType[];
  relationships: Relationship[];
  hubs: string[];
  rollups: Type[];
  queries: Query[];
  assumed: string[];
}
interface Named { name: string; description: string | null }
interface Type extends Named {
  view: string;
  properties: Property[];
  sources: Source[];
  sql: { title: string; text: string }[];
  problems: string[];
}
interface NodeType extends Type { domain: number }
interface Relationship extends Type { table: string; links: Link[] }
interface Query extends Named { parameters: Parameter[]; sql: string }
interface Parameter extends Named { kind: string; default: string | null; origin?: never }
interface Property extends Named { kind: string; notes: string[]; origin: string | null; labels: [string, string][] }
interface Source { table: string; facts: [string, string | null][] }
interface Link {
  from: string;
  to: string;
  description: string | null;
  origins: string[];
  mapped_by: string[];
  /** Added in `allLinks`. */
  relationship?: Relationship;
}

// The panel.
type Kind = "node" | "edge" | "rollup" | "query";
type Searchable = Named & Partial<Omit<NodeType & Relationship & Query, "sql">>;
interface SearchResult { kind: Kind; type: Searchable; matches: string[]; rank: number }
/** What is empty or false is left out. */
type Content = Node | string | false | null | undefined | Content[];
type Attributes = Record<string, string | number>;

// The diagram.
interface Point { x: number; y: number }
interface Size { width: number; height: number }
interface Shape extends Point, Size { owner: NodeType | null }
/** Two linked boxes, and the size of their label. */
type Pair = [Shape, Shape, Size];
interface Spot { spot: Shape; cost: number; isCrowded?: boolean }
interface Arrow {
  from: Shape;
  to: Shape;
  links: Link[];
  isMutual: boolean;
  /** It shows only when it is stressed. */
  isQuiet?: boolean;
  /** Its label lies on a level stretch, wherever its boxes are. */
  isLevel?: boolean;
  size?: Size;
  points?: Shape[];
  label?: Spot;
  elements?: SVGElement[];
}
/** A domain on the map. Its `area` is no smaller than `least`. */
interface Frame { domain: number; boxes: Shape[]; columns: number; rows: number; least: Size; area: Shape | null }
/** A neighbour in a star. */
interface Spoke { box: Shape; arrow: Arrow }
/** What stands out. */
interface Focus { hasNode(node: NodeType): boolean; hasLink(link: Link): boolean }
interface Diagram extends Size { element: SVGElement; note?: string; stress(focus: Focus | null): void }

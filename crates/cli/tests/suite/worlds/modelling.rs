//! Draws a world's [`Schema`](super::schema::Schema), and says which schemas the manual decides.

use super::design::Design;
use super::marks::Marks;
use super::schema::{
    Allow, Condition, Document, Form, Kind, Link, Mapping, Node, Origin, Placement, Reference,
    Renames, Source,
};
use super::table::{Engine, Front, Role, Table};
use super::types::KeyType;
use crate::rig::Random;

/// Of 100 worlds, how many may get more tables and [costly keys](super::schema::Schema::is_costly).
const LARGE: i64 = 16;
/// How many more draw only from the other keys. The rest keep the plain schema.
const SMALL: i64 = 34;
const CONDITIONS: [Condition; 4] =
    [Condition::Number, Condition::Ends, Condition::Note, Condition::Note];

pub fn draw(mut design: Design, random: &mut Random) -> Design {
    let lot = random.below(100);
    if lot >= LARGE + SMALL {
        return design;
    }
    design.schema.marks = Marks::draw(random);
    design.schema.shows_marks = true;
    let mut modeller = Modeller { design, random, is_large: lot < LARGE };
    if modeller.is_large {
        modeller.add_tables();
    }
    modeller.add_sources();
    modeller.add_mappings();
    modeller.shape_links();
    modeller.add_the_rest();
    modeller.design
}

struct Modeller<'a> {
    design: Design,
    random: &'a mut Random,
    is_large: bool,
}

impl Modeller<'_> {
    /// With that chance, draws the change until the manual decides the world, or gives up.
    fn add(&mut self, chance: i64, change: impl Fn(&mut Design, &mut Random)) {
        for _ in 0..if self.random.percent(chance) { 40 } else { 0 } {
            let mut design = self.design.clone();
            change(&mut design, self.random);
            if design.is_decided() && (self.is_large || !design.schema.is_costly()) {
                self.design = design;
                return;
            }
        }
    }

    fn add_tables(&mut self) {
        self.add(45, |design, random| design.notes = Some(table(design, Role::Notes, random)));
        self.add(30, |design, random| design.links = Some(table(design, Role::Links, random)));
    }

    fn add_sources(&mut self) {
        self.add(75, |design, _| design.joins_many = false);
        self.add(40, |design, random| {
            let sources = vec![source(design, random)];
            design.schema.peer =
                Some(Node { kind: Kind::Peer, sources, placement: Placement::Stored });
        });
        for chance in [50, 10] {
            self.add(chance, |design, random| {
                let source = source(design, random);
                let sources = &mut node(design, random).sources;
                sources.insert(random.below(sources.len() as i64 + 1) as usize, source);
            });
        }
        self.add(40, |design, random| {
            if design.extras.is_some() && !is_signed(design.key) {
                design.key = KeyType::Int64;
            }
            design.extras = design.extras.as_ref().map(|_| table(design, Role::Extras, random));
            let sources = design.schema.nodes_mut().flat_map(|it| &mut it.sources);
            sources.filter(|it| it.role == Role::Extras).for_each(|it| it.negates = true);
        });
        self.add(50, |design, random| {
            any_source(design, random).mark =
                random.pick(&[Origin::Joined, Origin::Joined, Origin::Computed]);
        });
        for (chance, placement) in
            [(40, Placement::JoinedPath), (15, Placement::OwnPath), (40, Placement::Tenant)]
        {
            self.add(chance, |design, random| {
                let node = node(design, random);
                node.placement = placement;
                if placement == Placement::Tenant && random.percent(50) {
                    (node.sources[0].joins, node.sources[0].mark) = (true, Origin::Joined);
                }
                node.sources
                    .iter_mut()
                    .for_each(|it| it.joins |= placement == Placement::JoinedPath);
            });
        }
    }

    fn add_mappings(&mut self) {
        for chance in [85, 40] {
            self.add(chance, |design, random| {
                let mapping = mapping(random);
                any_source(design, random).mappings.push(mapping);
            });
        }
        // The two types refer to each other.
        self.add(60, |design, random| {
            for node in design.schema.nodes_mut() {
                let far = if node.kind == Kind::Item { Kind::Peer } else { Kind::Item };
                let mut mapping = mapping(random);
                mapping.reference = Reference {
                    far,
                    is_by_mark: true,
                    has_type_column: false,
                    ..mapping.reference
                };
                node.sources[0].mappings.push(mapping);
            }
        });
    }

    fn shape_links(&mut self) {
        if self.design.links.is_none() {
            return;
        }
        self.add(25, |design, random| {
            design.links = Some(table(design, Role::Links, random));
            design.schema.link.is_query = true;
        });
        self.add(80, |design, _| design.schema.link.joins = true);
        self.add(45, |design, random| design.schema.link.from = reference(random));
        self.add(60, |design, random| design.schema.link.to = reference(random));
        self.add(40, |design, random| {
            design.schema.link.condition = Some(random.pick(&CONDITIONS))
        });
        self.add(50, |design, random| {
            design.schema.link.tenant =
                Some(random.pick(&[Origin::Namesake, Origin::Joined, Origin::Joined]));
        });
    }

    fn add_the_rest(&mut self) {
        self.add(30, |design, random| {
            design.schema.document = Some(random.pick(&[Document::Text, Document::Json]));
        });
        self.add(10, |design, _| design.schema.allow = Some(Allow::Item));
        self.add(70, |design, random| {
            design.schema.allow = Some(random.pick(&[Allow::Settings, Allow::Child]));
        });
        self.add(25, |design, random| {
            let [item, label, mark, parent, link] = [(); 5].map(|()| random.percent(55));
            let link = link && design.links.is_some();
            design.schema.renames = Renames { item, label, mark, parent, link };
        });
    }
}

fn table(design: &Design, role: Role, random: &mut Random) -> Table {
    Table::draw(role, design.has_preset, design.has_paths, random)
}

fn node<'a>(design: &'a mut Design, random: &mut Random) -> &'a mut Node {
    let at = random.below(design.schema.nodes().count() as i64);
    design.schema.nodes_mut().nth(at as usize).unwrap()
}

fn any_source<'a>(design: &'a mut Design, random: &mut Random) -> &'a mut Source {
    let sources = &mut node(design, random).sources;
    let at = random.below(sources.len() as i64);
    &mut sources[at as usize]
}

/// It adds its table to the design.
fn source(design: &mut Design, random: &mut Random) -> Source {
    use Origin::*;
    let role = random.pick(&[Role::Extras, Role::Extras, Role::Extras, Role::Items]);
    if design.table(role).is_none() {
        design.extras = Some(table(design, role, random));
    }
    Source {
        joins: design.notes.is_some() && random.percent(50),
        condition: random.percent(50).then(|| random.pick(&CONDITIONS)),
        label: random.pick(&[Namesake, Column, Computed, Absent]),
        mark: random.pick(&[Namesake, Namesake, Namesake, Column, Computed, Joined, Absent]),
        mappings: random.percent(70).then(|| mapping(random)).into_iter().collect(),
        ..Source::plain(role)
    }
}

fn mapping(random: &mut Random) -> Mapping {
    Mapping {
        reference: reference(random),
        relationship: random.pick(&[Some("KNOWS"), Some("KNOWS"), Some("PARENT"), None]),
        condition: random.percent(40).then(|| random.pick(&CONDITIONS)),
        is_incoming: random.percent(25),
    }
}

fn reference(random: &mut Random) -> Reference {
    use Form::*;
    let is_by_mark = random.percent(55);
    Reference {
        far: random.pick(&[Kind::Item, Kind::Peer]),
        has_type_column: !is_by_mark && random.percent(25),
        is_by_mark,
        form: random.pick(&[First, First, Second, Negated, Either, Noted, Noted, Array, Pieces]),
        zero_is_null: random.percent(25),
    }
}

/// Whether the design's schema is valid, and the manual says what graph it gives.
pub fn is_decided(design: &Design) -> bool {
    let schema = &design.schema;
    let has_query = design.has_query || schema.link.is_query;
    let has_parents = schema
        .sources()
        .flat_map(|it| &it.mappings)
        .any(|it| it.relationships().contains(&"PARENT"));
    let conditions = [
        schema.nodes().all(|node| node_is_decided(design, node)),
        design
            .links
            .as_ref()
            .map_or(schema.link == Link::default(), |it| link_is_decided(design, it)),
        design.extras.is_none() || schema.sources().any(|it| it.role == Role::Extras),
        schema.allow != Some(Allow::Settings) || has_query,
        schema.allow != Some(Allow::Child) || design.has_query,
        has_parents || !schema.renames.parent,
    ];
    conditions.into_iter().all(|holds| holds)
}

fn node_is_decided(design: &Design, node: &Node) -> bool {
    // No rule says whether an expression is computed for a row that another source overrides.
    let may_fail_unseen = design.divides && node.sources[1..].iter().any(|it| it.is_main);
    let source_is_decided = |source: &Source| {
        let Some(table) = design.table(source.role) else { return false };
        let joins = design.joins(source);
        let has_note = joins && !design.joins_many;
        // With one copy of each row, a computed id or path has no say in which row is current.
        let has_one_copy = table.shown_sorting() == ["id"];
        let is_placed = match node.placement {
            Placement::Stored => true,
            Placement::Tenant => can_be_global(design, table, joins),
            Placement::OwnPath => has_one_copy && !design.has_paths,
            Placement::JoinedPath => has_note && (has_one_copy || !design.has_paths),
        };
        let can_test = |it: Option<Condition>| joins || it != Some(Condition::Note);
        let can_map =
            |it: &Mapping| can_test(it.condition) && can_refer(design, it.reference, has_note);
        let conditions = [
            is_placed,
            can_test(source.condition),
            source.mappings.iter().all(can_map),
            source.mark != Origin::Joined || has_note,
            node.sources.len() > 1 || ![source.label, source.mark].contains(&Origin::Absent),
            !source.negates || (has_one_copy && is_signed(design.key)),
        ];
        conditions.into_iter().all(|holds| holds)
    };
    !may_fail_unseen && node.sources.iter().all(source_is_decided)
}

fn link_is_decided(design: &Design, table: &Table) -> bool {
    let link = &design.schema.link;
    let has_note = link.joins && !design.joins_many;
    let can_end = |end: Reference| {
        !matches!(end.form, Form::Array | Form::Pieces) && can_refer(design, end, has_note)
    };
    // A query does not know what the ontology says of a source.
    let speaks_for_itself = !table.names_version
        && !table.names_deleted
        && matches!(table.engine, Engine::Plain | Engine::Replacing(_))
        && table.sorting == ["id"]
        && !table.is_partitioned
        && table.front == Front::None;
    let conditions = [
        can_end(link.from) && can_end(link.to),
        !link.joins || (design.notes.is_some() && !link.is_query),
        link.condition != Some(Condition::Note) || link.joins,
        link.tenant.is_none() || can_be_global(design, table, link.joins),
        link.tenant != Some(Origin::Joined) || has_note,
        !link.is_query || speaks_for_itself || (design.has_preset && table.suits_query()),
    ];
    conditions.into_iter().all(|holds| holds)
}

/// In a world with paths, no rule says whether those of a global source's tables keep copies apart.
fn can_be_global(design: &Design, table: &Table, joins: bool) -> bool {
    let sorting = table.shown_sorting();
    !design.has_paths || !(joins || sorting.is_empty() || sorting.contains(&"traversal_path"))
}

fn can_refer(design: &Design, reference: Reference, has_note: bool) -> bool {
    let Reference { far, is_by_mark, form, zero_is_null, .. } = reference;
    let is_its_own_text = is_signed(design.key)
        || matches!(design.key, KeyType::UInt64 | KeyType::Text | KeyType::Uuid);
    let has_form = match form {
        Form::Negated => !is_by_mark && is_signed(design.key),
        Form::Noted => has_note,
        Form::Pieces => is_by_mark || is_its_own_text,
        _ => true,
    };
    // No rule says whether the text `0` is a zero where it stands for a number.
    let is_text = form == Form::Pieces || (is_by_mark && design.schema.marks.are_spelled);
    has_form && (far == Kind::Item || design.schema.peer.is_some()) && !(zero_is_null && is_text)
}

fn is_signed(key: KeyType) -> bool {
    matches!(key, KeyType::Int64 | KeyType::Int16)
}

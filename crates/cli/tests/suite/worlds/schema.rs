//! What a world's ontology makes of its tables: node types, their sources, and references.

use super::marks::Marks;
use super::table::Role;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Schema {
    pub marks: Marks,
    /// Each node type has the property `mark`.
    pub shows_marks: bool,
    pub item: Node,
    pub peer: Option<Node>,
    /// For a world with the table `links`.
    pub link: Link,
    /// An item has the property `doc`, from a column of this type.
    pub document: Option<Document>,
    pub allow: Option<Allow>,
    /// What a migration renames.
    pub renames: Renames,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Item,
    Peer,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Node {
    pub kind: Kind,
    pub sources: Vec<Source>,
    pub placement: Placement,
}

/// Where the path of a row's edges comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Placement {
    /// The table's own path, if the world has paths.
    Stored,
    /// The property `mark` is the `tenant_column`.
    Tenant,
    /// The property `traversal_path` is computed from `n`.
    OwnPath,
    /// The property `traversal_path` is the note's path, or else is computed from its `n`.
    JoinedPath,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Source {
    pub role: Role,
    /// It is the source that every world has, with the design's filter and computed properties.
    pub is_main: bool,
    /// It joins the notes, if there are any.
    pub joins: bool,
    /// Its id is `-id`.
    pub negates: bool,
    pub condition: Option<Condition>,
    pub label: Origin,
    pub mark: Origin,
    pub mappings: Vec<Mapping>,
}

/// Where a source finds a property.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Namesake,
    /// `shelf` for a label, and `wish` for a mark.
    Column,
    Computed,
    Joined,
    Absent,
}

/// A `where`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Condition {
    /// `n` is not 2.
    Number,
    /// `a` is not `b`, which is NULL for some rows.
    Ends,
    /// The note's `n` is not 2, or the notes do not have exactly one `n`.
    Note,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mapping {
    pub reference: Reference,
    /// `None` takes it from `mark`, through [`CHOICES`].
    pub relationship: Option<&'static str>,
    pub condition: Option<Condition>,
    pub is_incoming: bool,
}

/// The relationships for the first three [marks](Marks::text).
pub const CHOICES: [&str; 3] = ["KNOWS", "PARENT", "KNOWS"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Reference {
    pub far: Kind,
    /// The far type is `Item` where `since` is 0.
    pub has_type_column: bool,
    /// It is made of `wish` and `mark`, and finds a `mark`. Otherwise it is made of `a` and `b`.
    pub is_by_mark: bool,
    pub form: Form,
    pub zero_is_null: bool,
}

/// How a reference is made of its two columns.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Form {
    First,
    Second,
    /// The first, negated.
    Negated,
    /// The first where `n` is over 2, and otherwise the second.
    Either,
    /// The note's second where `n` is over 1, and otherwise the row's.
    Noted,
    Array,
    /// Both in one text, with a delimiter.
    Pieces,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Link {
    pub from: Reference,
    pub to: Reference,
    /// It joins the notes of the item `a`, and has their `n` as a property if it has any property.
    pub joins: bool,
    /// In place of the design's filter.
    pub condition: Option<Condition>,
    pub is_query: bool,
    /// Its own `mark`, or the note's.
    pub tenant: Option<Origin>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Document {
    Text,
    Json,
}

/// Where `whole-query` is allowed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Allow {
    Settings,
    Child,
    /// Which has no query, so this silences nothing.
    Item,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub struct Renames {
    pub item: bool,
    pub label: bool,
    pub mark: bool,
    pub parent: bool,
    pub link: bool,
}

impl Default for Schema {
    fn default() -> Self {
        let parent = Mapping {
            reference: Reference::plain(Form::First),
            relationship: Some("PARENT"),
            condition: None,
            is_incoming: false,
        };
        let main = Source {
            is_main: true,
            joins: true,
            mappings: vec![parent],
            ..Source::plain(Role::Items)
        };
        Self {
            marks: Marks::default(),
            shows_marks: false,
            item: Node { kind: Kind::Item, sources: vec![main], placement: Placement::Stored },
            peer: None,
            link: Link::default(),
            document: None,
            allow: None,
            renames: Renames::default(),
        }
    }
}

impl Schema {
    pub fn nodes(&self) -> impl Iterator<Item = &Node> {
        [&self.item].into_iter().chain(&self.peer)
    }

    pub fn nodes_mut(&mut self) -> impl Iterator<Item = &mut Node> {
        [&mut self.item].into_iter().chain(&mut self.peer)
    }

    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        self.nodes().flat_map(|node| &node.sources)
    }

    /// Whether it has a key that adds much to the work of a run.
    pub fn is_costly(&self) -> bool {
        let references = self.sources().flat_map(|it| &it.mappings).map(|it| it.reference);
        references.chain([self.link.from, self.link.to]).any(|it| it.is_by_mark)
            || self.sources().count() > 1
            || self.link.joins
            || self.renames != Renames::default()
    }

    /// Each has one feature less. Some cannot work.
    pub fn simpler(&self) -> Vec<Self> {
        let this = || self.clone();
        let mut schemas = vec![
            Self::default(),
            Self { renames: Renames::default(), ..this() },
            Self { peer: None, ..this() },
            Self { document: None, ..this() },
            Self { allow: None, ..this() },
        ];
        schemas.extend(self.link.simpler().into_iter().map(|link| Self { link, ..this() }));
        schemas.extend(self.item.simpler().into_iter().map(|item| Self { item, ..this() }));
        let peers = self.peer.iter().flat_map(Node::simpler);
        schemas.extend(peers.map(|peer| Self { peer: Some(peer), ..this() }));
        schemas.push(Self { marks: Marks::default(), ..this() });
        schemas
    }
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Item => "Item",
            Self::Peer => "Peer",
        }
    }
}

impl Node {
    fn simpler(&self) -> Vec<Self> {
        let mut nodes = Vec::new();
        for (at, source) in self.sources.iter().enumerate() {
            let dropped = (!source.is_main && self.sources.len() > 1).then_some(None);
            for other in dropped.into_iter().chain(source.simpler().into_iter().map(Some)) {
                let mut node = self.clone();
                node.sources.splice(at..=at, other);
                nodes.push(node);
            }
        }
        nodes.push(Self { placement: Placement::Stored, ..self.clone() });
        nodes
    }
}

impl Source {
    pub fn plain(role: Role) -> Self {
        Self {
            role,
            is_main: false,
            joins: false,
            negates: false,
            condition: None,
            label: Origin::Namesake,
            mark: Origin::Namesake,
            mappings: Vec::new(),
        }
    }

    fn simpler(&self) -> Vec<Self> {
        let this = || self.clone();
        let mut sources = Vec::new();
        for (at, mapping) in self.mappings.iter().enumerate() {
            for other in [None].into_iter().chain(mapping.simpler().into_iter().map(Some)) {
                let mut source = this();
                source.mappings.splice(at..=at, other);
                sources.push(source);
            }
        }
        sources.extend([
            Self { condition: None, ..this() },
            Self { label: Origin::Namesake, ..this() },
            Self { mark: Origin::Namesake, ..this() },
            Self { negates: false, ..this() },
            Self { joins: self.is_main, ..this() },
        ]);
        sources
    }
}

impl Mapping {
    pub fn relationships(&self) -> Vec<&'static str> {
        self.relationship.map_or(CHOICES.into(), |it| vec![it])
    }

    fn simpler(&self) -> Vec<Self> {
        let references = self.reference.simpler().map(|reference| Self { reference, ..*self });
        let others = [
            Self { condition: None, ..*self },
            Self { relationship: self.relationship.or(Some("KNOWS")), ..*self },
            Self { is_incoming: false, ..*self },
        ];
        others.into_iter().chain(references).collect()
    }
}

impl Reference {
    pub fn plain(form: Form) -> Self {
        Self {
            far: Kind::Item,
            has_type_column: false,
            is_by_mark: false,
            form,
            zero_is_null: false,
        }
    }

    fn simpler(self) -> [Self; 5] {
        [
            Self { is_by_mark: false, ..self },
            Self { form: Form::First, ..self },
            Self { far: Kind::Item, ..self },
            Self { has_type_column: false, ..self },
            Self { zero_is_null: false, ..self },
        ]
    }
}

impl Default for Link {
    fn default() -> Self {
        Self {
            from: Reference::plain(Form::First),
            to: Reference::plain(Form::Second),
            joins: false,
            condition: None,
            is_query: false,
            tenant: None,
        }
    }
}

impl Link {
    fn simpler(&self) -> Vec<Self> {
        let plain = Self::default();
        vec![
            Self { from: plain.from, ..*self },
            Self { to: plain.to, ..*self },
            Self { tenant: None, ..*self },
            Self { condition: None, ..*self },
            Self { joins: false, ..*self },
            Self { is_query: false, ..*self },
            plain,
        ]
    }
}

impl Renames {
    /// What the ontology calls this node type, property or relationship once these are renamed.
    pub fn name(self, old: &str) -> &str {
        match old {
            "Item" if self.item => "Thing",
            "label" if self.label => "title",
            "mark" if self.mark => "badge",
            "PARENT" if self.parent => "ABOVE",
            "LINK" if self.link => "TIE",
            _ => old,
        }
    }
}

//! Decides which tables are node types and which are join tables, and names them and their edges.

use heck::ToUpperCamelCase;
use ontograph_planner::Class;

use super::LeftOut;
use super::keys::{self, Key};
use super::names::{self, Names, POINTING_WORDS};
use super::probe::Probe;
use super::properties::{self, Property};
use super::references::Reference;
use super::table::{PATH, Table};
use super::tenants::{self, Tenancy};
use crate::error::Error;

pub(super) struct Drafted<'a> {
    pub table: &'a Table,
    /// Its index among all tables, by which a reference names it.
    pub at: usize,
    /// In snake case: its file's stem.
    pub name: String,
    pub role: Role,
    pub tenancy: Tenancy,
    pub properties: Vec<Property<'a>>,
    /// A node's references, each with its relationship in snake case.
    pub mappings: Vec<(Reference, String)>,
}

pub(super) enum Role {
    Node(Key),
    Join { ends: Box<[Reference; 2]>, key: Option<Key> },
}

impl Drafted<'_> {
    pub fn node_type(&self) -> String {
        self.name.to_upper_camel_case()
    }

    /// The property that holds these columns.
    pub fn property(&self, columns: &[String]) -> Option<&str> {
        self.properties.iter().find_map(|it| it.holding(columns))
    }

    /// The one in which a `by` looks for them.
    pub fn sought_property(&self, columns: &[String]) -> Option<&str> {
        let mut combined =
            self.properties.iter().filter(|it| matches!(it, Property::Combined { .. }));
        combined.find_map(|it| it.holding(columns)).or_else(|| self.property(columns))
    }
}

pub(super) async fn assign<'a>(
    tables: &'a [Table],
    keys: Vec<Option<Key>>,
    references: &[Vec<Reference>],
    probe: &Probe<'_>,
    left_out: &mut Vec<LeftOut>,
) -> Result<Vec<Drafted<'a>>, Error> {
    let (mut names, mut drafted) = (Names::default(), Vec::new());
    let tenancies = tenants::assign(tables, &keys, references);
    let each = tables.iter().zip(keys).zip(references).zip(tenancies);
    for (at, (((table, key), own), tenancy)) in each.enumerate() {
        let incoming: Vec<_> = references.iter().flatten().filter(|it| it.target == at).collect();
        let Some(role) = role(table, key, own, !incoming.is_empty(), probe).await? else {
            let reason = match &table.declared {
                Some(it) if it.primary_key.is_some() => {
                    "no key was found, since its primary key cannot be an id; write its node type yourself"
                }
                Some(_) => {
                    "no key was found; give it a primary key that this user can read, or write its node type yourself"
                }
                None => "no key was found, and it does not link two tables",
            };
            left_out.push(LeftOut { table: table.name.clone(), reason: reason.into() });
            continue;
        };
        let properties = match &role {
            Role::Node(key) => {
                let sought: Vec<_> = incoming.iter().filter_map(|it| it.by.as_ref()).collect();
                properties::of_node(table, key, own, &sought)
            }
            Role::Join { ends, key } => properties::of_join(table, ends, key.as_ref()),
        };
        let name = names.claim(&type_words(table, tables), "table");
        drafted.push(Drafted { table, at, name, role, tenancy, properties, mappings: Vec::new() });
    }
    for node in drafted.iter_mut().filter(|it| matches!(it.role, Role::Node(_))) {
        for reference in &references[node.at] {
            let mut words = names::words(&node.name);
            words.extend(predicate(node.table, reference, &tables[reference.target]));
            node.mappings.push((reference.clone(), names.claim(&words, "edge")));
        }
    }
    Ok(drafted)
}

async fn role(
    table: &Table,
    key: Option<Key>,
    references: &[Reference],
    is_target: bool,
    probe: &Probe<'_>,
) -> Result<Option<Role>, Error> {
    let is_tenant = |it: &Reference| table.tenant().is_some_and(|tenant| it.is(&tenant.name));
    let mut ends: Vec<_> = references.iter().filter(|it| it.is_end()).cloned().collect();
    if ends.len() > 2 {
        ends.retain(|it| !is_tenant(it));
    }
    // A join table has no room for further edges.
    let has_typed = references.iter().any(|it| it.only_if.is_some());
    let ends = <Box<[Reference; 2]>>::try_from(ends).ok().filter(|_| !is_target && !has_typed);
    // A row with a NULL at one end makes no edge, so all else in it would be lost.
    let are_required = |ends: &[Reference; 2]| {
        table.declared.as_ref().is_none_or(|it| ends.iter().all(|end| it.is_required(&end.columns)))
    };
    Ok(match (ends, key) {
        (Some(ends), None) if are_required(&ends) || has_only(table, &[], &ends) => {
            Some(Role::Join { ends, key: None })
        }
        (Some(ends), Some(key))
            if is_both_ends(table, &key, &ends)
                || (only_links(table, &key, &ends)
                    && are_required(&ends)
                    && !ends.iter().any(is_tenant)) =>
        {
            Some(Role::Join { ends, key: Some(key) })
        }
        (_, Some(key)) => Some(Role::Node(key)),
        (_, None) if table.declared.is_some() => None,
        (_, None) => {
            keys::fallback(table, referring_columns(references), probe).await?.map(Role::Node)
        }
    })
}

/// With their type columns, and each once.
fn referring_columns(references: &[Reference]) -> Vec<String> {
    let mut columns = Vec::new();
    for reference in references.iter().filter(|it| it.is_accepted() && !it.is_list) {
        for column in reference.only_if.iter().map(|it| &it.0).chain(&reference.columns) {
            if !columns.contains(column) {
                columns.push(column.clone());
            }
        }
    }
    columns
}

/// Whether the key is made of the two references, and of nothing else but the tenant.
fn is_both_ends(table: &Table, key: &Key, ends: &[Reference; 2]) -> bool {
    let in_ends = || ends.iter().flat_map(|end| &end.columns);
    in_ends().all(|it| key.columns.contains(it) || table.is_tenant(it))
        && ends.iter().all(|end| end.columns.iter().any(|it| key.columns.contains(it)))
        && key.columns.iter().all(|name| table.is_tenant(name) || in_ends().any(|it| it == name))
}

/// A join table with an id of its own, as Rails and Django make them.
fn only_links(table: &Table, key: &Key, ends: &[Reference; 2]) -> bool {
    let own_key: Vec<_> = key.columns.iter().filter(|it| !table.is_tenant(it)).collect();
    // Any other key, such as a code, says something about the row.
    let is_serial = matches!(own_key.as_slice(), [only] if only.to_lowercase().ends_with("id"));
    (is_serial || table.declared.is_none()) && has_only(table, &key.columns, ends)
}

/// Whether it has nothing but these, a tenant and the times of its changes.
fn has_only(table: &Table, key: &[String], ends: &[Reference; 2]) -> bool {
    table.columns.iter().all(|column| {
        let is_stamp = matches!(column.data_type.class, Class::Time { .. })
            && ["createdat", "updatedat"].contains(&names::words(&column.name).concat().as_str());
        is_stamp
            || column.name == PATH
            || table.is_tenant(&column.name)
            || key.contains(&column.name)
            || ends.iter().any(|end| end.columns.contains(&column.name))
    })
}

fn type_words(table: &Table, all: &[Table]) -> Vec<String> {
    let mut words = table.row_noun.clone();
    let is_shared = all.iter().any(|it| it.name != table.name && it.row_noun == words);
    if let Some(schema) = table.schema.as_ref().filter(|_| is_shared) {
        words.splice(..0, names::words(schema));
    }
    // The views of relationships start with this word.
    if words.first().is_some_and(|it| it == "edge") {
        words.insert(0, "lake".into());
    }
    words
}

/// What follows the node's type in a relationship's name. With that type before it, each relationship
/// links one pair of types, and its view can be joined by id alone.
fn predicate(table: &Table, reference: &Reference, target: &Table) -> Vec<String> {
    let is_telling = |name: &&String| reference.columns.len() == 1 || !table.is_tenant(name);
    let telling: Vec<_> = reference.columns.iter().filter(is_telling).collect();
    let mut words = match telling.as_slice() {
        // `email` says how the user is found, and not who that is.
        [only] if reference.by.as_ref().is_some_and(|far| far.contains(only)) => Vec::new(),
        [only] => names::key_subject(only).unwrap_or_else(|| names::words(only)),
        _ => Vec::new(),
    };
    // In `profiles`, `profile_id` may refer to the user.
    if words.is_empty() || words == table.row_noun || reference.only_if.is_some() {
        words.retain(|_| reference.only_if.is_some());
        words.extend(target.row_noun.iter().cloned());
    }
    if !words.iter().any(|it| POINTING_WORDS.contains(&it.as_str())) {
        words.insert(0, "has".into());
    }
    words
}

//! Which columns can say whose a row is. A tenant is matched exactly, so all must spell it the same way.

use ontograph_planner::emit::draft::Overlooked;

use super::keys::Key;
use super::references::Reference;
use super::table::Table;

/// A table of tenants, and its column that a tenant column repeats.
type Root<'a> = (&'a Table, &'a str);

/// What a table's rows say of their tenant.
pub(super) enum Tenancy {
    /// Nothing.
    Absent,
    /// Each row belongs to the tenant in this column.
    Member(String),
    /// Each row is a tenant, which goes by this column.
    Tenant(String),
    /// Its tenant column would split a tenant or mix two. The text says why, with the fix.
    Unsafe(String),
}

/// One for each of the `tables`.
pub(super) fn assign(
    tables: &[Table],
    keys: &[Option<Key>],
    references: &[Vec<Reference>],
) -> Vec<Tenancy> {
    let roots: Vec<_> = (tables.iter().zip(references))
        .map(|(table, own)| declared_root(table, tables).or(guessed_root(table, own, tables, keys)))
        .collect();
    let uses = |root: &Root<'_>| roots.iter().flatten().filter(|it| is_same(it, root)).count();
    let chosen = roots.iter().flatten().rev().max_by_key(|it| uses(it)).copied();
    let do_agree = chosen.is_none_or(|it| uses(&it) == roots.iter().flatten().count());
    let of_table = |(table, root): (&Table, &Option<Root<'_>>)| {
        let tenants = chosen.filter(|it| it.0.name == table.name);
        let Some(own) = tenants.and_then(|it| table.column(it.1)).or(table.tenant()) else {
            return Tenancy::Absent;
        };
        let name = &own.name;
        let (far, column) = tenants.or(*root).unwrap_or((table, name));
        let is_foreign = |chosen: &Root<'_>| !do_agree && !is_same(chosen, &(far, column));
        let reason = match (chosen.filter(is_foreign), far.overlooks(column, Some(own))) {
            (Some((tenants, key)), _) => format!(
                "other tables name a tenant by `{}.{key}`, and `{name}` may not; read that column \
                 through a join",
                tenants.name
            ),
            (None, Overlooked::Nothing) if tenants.is_some() => {
                return Tenancy::Tenant(name.clone());
            }
            (None, Overlooked::Nothing) => return Tenancy::Member(name.clone()),
            (None, Overlooked::Case) => {
                format!(
                    "PostgreSQL overlooks the case of `{name}`; add a property with `lower({name})`"
                )
            }
            (None, Overlooked::ClosingSpaces) => format!(
                "PostgreSQL overlooks the closing spaces of `{name}`; add a property with `trimRight({name})`"
            ),
        };
        Tenancy::Unsafe(format!("{reason}, and name it as the `tenant_column`"))
    };
    tables.iter().zip(&roots).map(of_table).collect()
}

fn is_same(a: &Root<'_>, b: &Root<'_>) -> bool {
    (&a.0.name, a.1) == (&b.0.name, b.1)
}

/// Follows foreign keys from the tenant column to the last table in which it is a key by itself.
fn declared_root<'a>(table: &'a Table, tables: &'a [Table]) -> Option<Root<'a>> {
    let (mut seen, mut root) = (vec![(table, table.tenant()?.name.as_str())], None);
    while let Some(&(table, column)) = seen.last() {
        let steps = table.foreign_keys().iter().filter_map(|key| {
            let (name, far) = key.target.as_ref()?;
            let far = far.get(key.columns.iter().position(|it| it == column)?)?;
            let step = (tables.iter().find(|it| it.name == *name)?, far.as_str());
            (!seen.iter().any(|it| is_same(it, &step))).then_some((key.columns.len(), step))
        });
        let Some((width, step)) = steps.min_by_key(|it| it.0) else { break };
        root = (width == 1).then_some(step).or(root);
        seen.push(step);
    }
    root
}

fn guessed_root<'a>(
    table: &Table,
    references: &[Reference],
    tables: &'a [Table],
    keys: &'a [Option<Key>],
) -> Option<Root<'a>> {
    let own = &table.tenant()?.name;
    let at = references.iter().find(|it| it.is_end() && it.is(own))?.target;
    Some((tables.get(at)?, keys.get(at)?.as_ref()?.columns.first()?))
}

//! The result of a conversion, and the ways to combine results.

use super::{Value, any, is_given, map_present};
use crate::lake::DataType;
use crate::problem::Cause;

/// The result of a conversion. Its conditions are never NULL.
#[derive(Debug, Clone)]
pub(crate) struct Converted {
    pub value: Value,
    /// The value has become NULL, or another value. `None` where that cannot happen.
    pub lost: Option<String>,
    /// It is a date that can be read in two ways.
    pub ambiguous: Option<String>,
}

impl Converted {
    pub fn same(value: &Value) -> Self {
        Self { value: value.clone(), lost: None, ambiguous: None }
    }

    pub(super) fn null(from: &Value, data_type: &str) -> Self {
        let data_type = DataType::parse(data_type).or_null();
        let null = format!("CAST(NULL, {})", sql::text(data_type.to_string()));
        Self::same(&from.derive(null, data_type))
    }

    /// `sql` loses nothing, and is NULL only where `from` is.
    pub(super) fn exact(from: &Value, sql: String, data_type: &str) -> Self {
        let data_type = DataType::parse(data_type);
        let is_nullable = from.data_type.nullable;
        Self::same(&from.derive(sql, if is_nullable { data_type.or_null() } else { data_type }))
    }

    /// `sql` is NULL for what does not fit.
    pub(super) fn checked(from: &Value, sql: String, data_type: &str) -> Self {
        let lost = format!("(isNull({sql}) AND {})", is_given(from));
        let value = from.derive(sql, DataType::parse(data_type).or_null());
        Self { value, lost: Some(lost), ambiguous: None }
    }

    /// A value is lost too where this condition holds.
    pub(super) fn or_lost(self, condition: Option<String>) -> Self {
        let condition = condition.map(|it| format!("ifNull({it}, false)"));
        Self { lost: any(self.lost.into_iter().chain(condition)), ..self }
    }

    /// With `default` in place of NULL.
    pub(super) fn or(self, default: &str, data_type: &DataType) -> Self {
        if !self.value.data_type.nullable {
            return self;
        }
        let sql = format!("ifNull({}, {default})", self.value.sql);
        Self { value: self.value.derive(sql, data_type.bare()), ..self }
    }

    pub(super) fn either(condition: &str, first: Self, second: Self) -> Self {
        let pick = |first: Option<String>, second: Option<String>| {
            first.as_ref().or(second.as_ref())?;
            let [first, second] = [first, second].map(|it| it.unwrap_or("false".into()));
            Some(format!("if({condition}, {first}, {second})"))
        };
        let sql = format!("if({condition}, {}, {})", first.value.sql, second.value.sql);
        Self {
            value: second.value.derive(sql, second.value.data_type.or_null()),
            lost: pick(first.lost, second.lost),
            ambiguous: pick(first.ambiguous, second.ambiguous),
        }
    }

    /// This conversion of `_og_item` for each element of a list, which leaves NULLs out.
    pub fn over(self, list: Self) -> Self {
        let (array, item) = (&list.value.sql, &self.value);
        let of_any = |test: String| format!("arrayExists(_og_item -> {test}, {array})");
        let data_type = DataType::parse(&format!("Array({})", item.data_type.bare()));
        Self {
            value: item.derive(map_present(&item.sql, item.data_type.nullable, array), data_type),
            lost: any(self.lost.map(of_any).into_iter().chain(list.lost.clone())),
            ambiguous: self.ambiguous.map(of_any),
        }
    }

    /// Its SQL, which fails for an ambiguous date in a row that `counts`: either guess could be wrong.
    pub fn unless_ambiguous(&self, counts: &str) -> String {
        let Value { sql, table, written, .. } = &self.value;
        let Some(ambiguous) = &self.ambiguous else { return sql.clone() };
        let cause = Cause::AmbiguousDate { table: table.clone(), value: written.value.clone() };
        let check = format!("throwIf({counts} AND {ambiguous}, {})", sql::text(cause.to_string()));
        format!("[{sql}][1 + {check}]")
    }
}

/// Names a long expression, so that it is written once: each copy adds to the server's planning time.
pub(super) struct Binding {
    name: &'static str,
    sql: String,
}

impl Binding {
    /// Also returns the value under that name. SQL that uses it must go through [`Self::around`].
    pub(super) fn of(name: &'static str, value: &Value) -> (Value, Self) {
        (value.derive(name, value.data_type.clone()), Self { name, sql: value.sql.clone() })
    }

    pub(super) fn within(&self, body: &str) -> String {
        format!("arrayMap({} -> {body}, [{}])[1]", self.name, self.sql)
    }

    pub(super) fn around(&self, converted: Converted) -> Converted {
        let Converted { value, lost, ambiguous } = converted;
        let [lost, ambiguous] = [lost, ambiguous].map(|it| it.map(|it| self.within(&it)));
        Converted { value: Value { sql: self.within(&value.sql), ..value }, lost, ambiguous }
    }
}

//! The columns `mark` and `wish` of every table. A mark names a tenant, or is what a wish finds with `by`.

use serde_json::Value;

use crate::rig::Random;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum MarkType {
    #[default]
    Integer,
    Text,
    Uuid,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub struct Marks {
    pub kind: MarkType,
    /// A wish is text, in another spelling than the server's.
    pub are_spelled: bool,
}

/// Where [`Marks::text`] has what `zero_is_null` leaves out.
const ZERO: usize = 2;

impl Marks {
    pub fn draw(random: &mut Random) -> Self {
        let kind = random.pick(&[MarkType::Integer, MarkType::Text, MarkType::Uuid]);
        Self { kind, are_spelled: kind != MarkType::Text && random.percent(35) }
    }

    pub fn property_type(self) -> &'static str {
        match self.kind {
            MarkType::Integer => "int64",
            MarkType::Text => "string",
            MarkType::Uuid => "uuid",
        }
    }

    pub fn columns(self) -> String {
        let mark = match self.kind {
            MarkType::Integer => "Int64",
            MarkType::Text => "String",
            MarkType::Uuid => "UUID",
        };
        let wish = if self.are_spelled { "String" } else { mark };
        format!("mark Nullable({mark}), wish Nullable({wish})")
    }

    /// One of five values. The tenant 10 has the id of a namespace, but must not move with it.
    pub fn text(self, number: usize) -> &'static str {
        let texts = match self.kind {
            MarkType::Integer => ["10", "7", "0", "-1", "8"],
            MarkType::Text => ["10", "a/b", "", "a%2Fb", "A/B"],
            MarkType::Uuid => [
                "0000000a-0000-4000-8000-00000000000b",
                "0000000b-0000-4000-8000-00000000000a",
                NIL_UUID,
                "ffffffff-ffff-4fff-8fff-ffffffffffff",
                "0000000a-0000-4000-8000-00000000000c",
            ],
        };
        texts[number % texts.len()]
    }

    /// SQL. One value is common, and one is left for updates to bring.
    pub fn mark(self, number: i64) -> String {
        match number as usize % 6 {
            5 => "NULL".into(),
            number => format!("'{}'", self.text(number % 4)),
        }
    }

    /// SQL.
    pub fn wish(self, number: i64) -> String {
        let Some(number) = (number as usize % 6).checked_sub(1) else { return "NULL".into() };
        let text = self.text(number);
        match self.kind {
            MarkType::Integer if self.are_spelled => {
                format!("'{:03}'", self.value(Some(text)).as_i64().unwrap())
            }
            MarkType::Uuid if self.are_spelled => format!("'{}'", text.to_uppercase()),
            _ => format!("'{text}'"),
        }
    }

    /// What the property `mark` makes of either column.
    pub fn value(self, text: Option<&str>) -> Value {
        let Some(text) = text else { return Value::Null };
        match self.kind {
            MarkType::Integer => text.parse::<i64>().unwrap().into(),
            MarkType::Text => text.into(),
            MarkType::Uuid => text.to_lowercase().into(),
        }
    }

    pub fn zero(self) -> Value {
        self.value(Some(self.text(ZERO)))
    }
}

const NIL_UUID: &str = "00000000-0000-0000-0000-000000000000";

/// The path of the edges of a row with this tenant.
pub fn tenant_path(tenant: &Value) -> String {
    match tenant {
        Value::Number(number) => format!("{}/", number.as_i64().unwrap() as u64),
        Value::String(text) if !text.is_empty() && text != NIL_UUID => {
            format!("{}/", text.replace('%', "%25").replace('/', "%2F"))
        }
        _ => "0/".into(),
    }
}

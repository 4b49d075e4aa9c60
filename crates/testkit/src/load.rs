//! The `load` step: puts files into the lake, as `ontograph load` does.

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use ontograph_loader::{
    DateOrder, DecimalMark, Encoding, Input, LoadError, Loader, Options, Outcome, Watch,
};
use serde::Deserialize;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, Deserializer, MapAccess, SeqAccess, Visitor};

use crate::{Cause, lake::Lake};

/// A path, a list of paths, or a map of `files` and the options of `ontograph load`.
#[derive(Debug)]
pub(crate) struct Load(Written);

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Written {
    files: Vec<PathBuf>,
    replace: bool,
    ignore_unknown_columns: bool,
    allow_rounding: bool,
    #[serde(deserialize_with = "parsed")]
    encoding: Option<Encoding>,
    #[serde(deserialize_with = "delimiter")]
    delimiter: Option<char>,
    header_line: Option<std::num::NonZeroU64>,
    escapes: Option<bool>,
    #[serde(deserialize_with = "parsed")]
    decimal: Option<DecimalMark>,
    #[serde(deserialize_with = "parsed")]
    date_order: Option<DateOrder>,
    /// What `files` stands for.
    #[serde(skip)]
    inputs: Vec<Input>,
}

impl Load {
    /// Finds the files from the scenario's folder, so that a missing one fails before any step runs.
    pub fn find_files(&mut self, folder: &Path) -> Result<(), String> {
        if self.0.files.is_empty() {
            return Err("name the files to load, or their folder".into());
        }
        let paths: Vec<_> = self.0.files.iter().map(|it| folder.join(it)).collect();
        self.0.inputs = ontograph_loader::find(&paths).map_err(|error| error.to_string())?;
        Ok(())
    }

    pub async fn play(&self, lake: &mut Lake) -> Result<(), Cause> {
        let mut loader =
            Loader::open(lake.warehouse.clone(), &lake.database, self.options()).await?;
        for input in &self.0.inputs {
            let failed = |error: LoadError| Cause::Load(error.to_string());
            let Some(table) = input.table() else {
                // The loader knows nothing of stopped merges, for which a mutation would wait forever.
                lake.run_file(input.path(), &loader.statements(input).map_err(failed)?).await?;
                continue;
            };
            let outcome = loader.load(input, &Watch::new(|_| ())).await.map_err(failed)?;
            if matches!(outcome, Outcome::Created { .. }) {
                lake.adopt(table).await?;
            }
        }
        Ok(())
    }

    fn options(&self) -> Options {
        let it = &self.0;
        Options {
            replace: it.replace,
            ignore_unknown_columns: it.ignore_unknown_columns,
            allow_rounding: it.allow_rounding,
            encoding: it.encoding,
            delimiter: it.delimiter,
            header_line: it.header_line.map(Into::into),
            escapes: it.escapes,
            decimal: it.decimal,
            date_order: it.date_order,
        }
    }
}

fn parsed<'de, D: Deserializer<'de>, T: FromStr<Err: Display>>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    String::deserialize(deserializer)?.parse().map(Some).map_err(de::Error::custom)
}

fn delimiter<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<char>, D::Error> {
    ontograph_loader::delimiter(&String::deserialize(deserializer)?)
        .map(Some)
        .map_err(de::Error::custom)
}

impl<'de> Deserialize<'de> for Load {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(WrittenVisitor).map(Self)
    }
}

struct WrittenVisitor;

impl<'de> Visitor<'de> for WrittenVisitor {
    type Value = Written;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a path, a list of paths, or a map with `files`")
    }

    fn visit_unit<E: de::Error>(self) -> Result<Written, E> {
        Ok(Written::default())
    }

    fn visit_str<E: de::Error>(self, path: &str) -> Result<Written, E> {
        Ok(Written { files: vec![path.into()], ..Written::default() })
    }

    fn visit_seq<A: SeqAccess<'de>>(self, paths: A) -> Result<Written, A::Error> {
        let files = Vec::deserialize(SeqAccessDeserializer::new(paths))?;
        Ok(Written { files, ..Written::default() })
    }

    fn visit_map<A: MapAccess<'de>>(self, entries: A) -> Result<Written, A::Error> {
        Written::deserialize(MapAccessDeserializer::new(entries))
    }
}

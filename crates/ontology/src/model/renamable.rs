use super::{NodeType, Property, Relationship};
use crate::Located;

/// What takes `renamed_from`.
pub trait Renamable {
    fn current_name(&self) -> &str;
    /// The latest comes first.
    fn former_names(&self) -> &[Located<String>];
}

macro_rules! renamable {
    ($($model:ty),*) => {$(
        impl Renamable for $model {
            fn current_name(&self) -> &str {
                self.name.as_str()
            }

            fn former_names(&self) -> &[Located<String>] {
                &self.renamed_from
            }
        }
    )*};
}
renamable!(NodeType, Relationship, Property);

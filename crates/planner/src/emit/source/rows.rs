// SHIM: this whole file. Call `read::survey`, which returns the `Select`.

use crate::bind::Definition;
use crate::emit::selection::Selection;

pub fn survey(definition: &Definition, selection: &Selection) -> String {
    super::read::survey(definition, selection).to_string()
}

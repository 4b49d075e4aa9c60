"""Each rule of structure.py, on a small crate that keeps it and on one that does not."""

import tempfile
import unittest
from pathlib import Path

from structure import breaches


def check(files: dict[str, str], crate: str = "planner", folder: str = "src") -> list[str]:
    with tempfile.TemporaryDirectory() as root:
        for name, text in files.items():
            file = Path(root, "crates", crate, folder, name)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)
        return [breach.split(": ", 1)[1] for breach in breaches(Path(root))]


class Structure(unittest.TestCase):
    def test_a_circle_is_found_through_a_re_export(self) -> None:
        files = {
            "lib.rs": "pub use high::{High, other::Other};",
            "high/mod.rs": "use crate::low::Low;",
            "low.rs": '// use crate::High;\nconst NAME: &str = "crate::High";',
        }
        self.assertEqual(check(files), [])
        self.assertEqual(
            check({**files, "low.rs": "fn make() -> crate::High {}"}),
            ["a circle: high uses crate::low::Low, and low uses crate::High"],
        )

    def test_a_folder_and_its_children_may_use_each_other_but_two_folders_may_not(self) -> None:
        files = {
            "lib.rs": "",
            "sync/mod.rs": "use rows::Rows;",
            "sync/rows/mod.rs": "use super::Context;",
            "sync/paths/mod.rs": "use super::rows::{self, Rows};",
        }
        self.assertEqual(check(files), [])
        self.assertEqual(len(check({**files, "sync/rows/read.rs": "use crate::sync::paths;"})), 1)

    def test_methods_stand_with_their_type(self) -> None:
        files = {"a.rs": "struct Run;\nimpl Run {}", "b.rs": "impl Display for Run {}"}
        self.assertEqual(check(files), [])
        self.assertEqual(
            check({**files, "b.rs": "impl<'a> Run<'a> {}"}),
            ["methods of `Run`, which another file defines"],
        )

    def test_only_the_indexer_may_hold_no_sql(self) -> None:
        for code in ['fetch("SELECT 1")', "Select::from(table)", "sql::text(name)"]:
            self.assertEqual(check({"lib.rs": code}), [])
            self.assertEqual(len(check({"lib.rs": code}, "indexer")), 1)
        self.assertEqual(check({"lib.rs": '// DROP it\nsay("needs `SELECT`")'}, "indexer"), [])

    def test_an_installed_package_is_not_checked(self) -> None:
        files = {"browser/node_modules/any/lib.rs": "impl Run {}"}
        self.assertEqual(check(files, folder="tests"), [])

    def test_a_file_of_tests_is_named_by_its_parent(self) -> None:
        files = {"suite/main.rs": "mod a;", "suite/a/mod.rs": "pub mod b;", "suite/a/b.rs": ""}
        self.assertEqual(check(files, folder="tests"), [])
        for parent in ["suite/main.rs", "suite/a/mod.rs"]:
            self.assertEqual(
                check({**files, parent: f"// {files[parent]}"}, folder="tests"),
                ["no `mod` names it, so its tests never run"],
            )

fn main() {
    // The built-in ontology is compiled in, and a file may be added to it.
    println!("cargo::rerun-if-changed=ontology");
}

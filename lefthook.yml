# Install with `lefthook install`.
pre-commit:
  commands:
    format:
      glob: "*.rs"
      run: cargo fmt --all --check
    check:
      glob: "config/ontology/**"
      run: cargo run --quiet -- --ontology config/ontology check
    schema-version-check:
      run: cargo run --quiet -- --ontology config/ontology schema check --staged

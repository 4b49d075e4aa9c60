//! The mistakes in computed references, `by`, join tables' keys and several sources.

use insta::assert_snapshot;

use crate::support::load;

const USER: (&str, &str) = (
    "nodes/user.yaml",
    "node_type: User
properties: { id: { type: int64 }, email: { type: string }, tags: { type: 'string[]' } }
etl: { source: users }",
);

fn mistakes(path: &str, text: &str) -> String {
    let bot = (
        "nodes/bot.yaml",
        "{ node_type: Bot, properties: { id: { type: int64 }, name: { type: string } } }",
    );
    load(&[USER, bot, (path, text)]).unwrap_err().to_string()
}

#[test]
fn in_mappings() {
    let post = "node_type: Post
properties: { id: { type: int64 } }
etl:
  source: posts
  edges:
    a: { to: User, as: A, by: emial }
    b: { to: User, as: A, by: tags }
    c: { to: User, as: A, by: id }
    d: { to: Bot, as: A, by: name }
    e: { to_column: kind, as: A, by: email }
    f: { to: User, as: A, by: email, columns: [x, y] }
    g: { to: User, as: A, expr: x + 1, columns: [x] }
    h: { to: User, as: A, where: (x }
    i: { to: User, as: A, as_column: kind }
    j: { to: User, as_column: kind }
    k: { to: User, as_mapping: { f: A } }
    l: { to: User }";
    assert_snapshot!(mistakes("nodes/post.yaml", post));
}

#[test]
fn in_join_tables() {
    let tables = "etl:
  - source: ties
    scope: namespaced
    tenant_column: account
    from: { type: User }
    to: { id: b, expr: b + 1, type: User }
  - type: query
    select: a, b
    from: { id: a, type: User }
    to: { id: b, type: User }";
    assert_snapshot!(mistakes("edges/knows.yaml", tables));
}

#[test]
fn in_several_sources() {
    let person = "node_type: Person
properties: { id: { type: int64 }, name: { type: string } }
etl:
  - source: customers
    properties: { nmae: full_name, id: null }
  - source: staff
    scope: namespaced
    properties: { name: { source: a, expr: b } }
  - source: guests
    properties: { name: [a, b], id: [a, b] }";
    assert_snapshot!(mistakes("nodes/person.yaml", person));

    let misspelt = mistakes("nodes/person.yaml", &person.replace("id: [a, b]", "id: { exp: a }"));
    assert!(misspelt.contains("unknown key `exp`"), "{misspelt}");
}

#[rustfmt::skip]
#[derive(serde::Serialize)]
struct Stack { items: Vec<i64>, size: usize }

#[test]
fn the_readme_lines_pass() {
    let stack = Stack { items: vec![1, 2], size: 2 };
    embee::assert_conforms!("fixtures/rust/stack.als", &stack);
}

#[test]
fn the_readme_shows_these_lines() {
    let shown =
        include_str!("../../README.md").split("```rust\n").nth(1).unwrap().split("```").next().unwrap();
    assert!(shown.lines().count() <= 5);
    assert!(shown.lines().all(|line| include_str!("readme.rs").contains(line)), "{shown}");
}

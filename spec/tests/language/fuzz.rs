//! Damaged specifications are refused or lowered to well-sorted IR, and never panic.

use embee_spec::{BinaryOp, ExprId, ExprKind, Sort, TypedSpec, load_str};

const SEEDS: [&str; 4] = [
    "sig S { a : set S , var b : lone Int } sig T extends S { } \
     pred p [ s , t : S ] { all f : S$ . subfields - T$ . fields | f = S$a or s . ( f . value ) = t . ( f . value ' ) } \
     fact { some ( no a => # this / S else S . b ) } run p for 1 .. 5 : 2 S => check { no T } for 3 but 2 .. 4 S",
    "open util/ordering [ T ] as o sig T { } abstract sig A { f : lone A , disj g , h : A -> one T , s : seq T } \
     { f != this and @ f in A lone -> A } one sig B extends A { n : Int , d = f . @ f } sig C { f : set T } \
     fun A . up [ k : Int ] : set A { k > 0 => this . ^ f else none } \
     fact F { all disj a , b : A | a . up [ # b . s ] in b . * f and some a . s . elems . next } \
     check { sum [ B . n ] = ( sum c : C | # c . f ) } for 3 but exactly 2 T , 4 Int expect 0",
    "enum E { X , Y } var sig V in E { var w : set E } let m [ p , x ] = p [ x ] pred q [ e : E ] { e . w ' = ~ w [ e ] } \
     fact { always ( m [ q , X ] until no { a , b : E | a -> b in w ++ iden } ) ; \
     let z = plus [ 1 , -2 ] | some r : E -> lone E | z << 1 >= # r and \"é\" !in String } run q for 1 .. 4 steps",
    "module Old sig N { l : option N } fun k ( n : N ) : set N { result = n . ^ l } fun p ( ) { sole k ( N ) }",
];

const STRAYS: [&str; 12] =
    ["⇒", "\"", "/*", "--", "\n", "`", "$", "\\", "\0", "---\n```alloy\n", "univ", "disj"];

fn damaged(random: &mut fastrand::Rng) -> String {
    let mut words: Vec<&str> = SEEDS[random.usize(..SEEDS.len())].split(' ').collect();
    for _ in 0..random.usize(1..3) {
        let (at, other) = (random.usize(..words.len()), words[random.usize(..words.len())]);
        let is_name = |word: &str| word.len() == 1 && word.chars().all(char::is_alphanumeric);
        match random.u8(..10) {
            0 => drop(words.remove(at)),
            1 => words.insert(at, other),
            2 => words.insert(at, STRAYS[random.usize(..STRAYS.len())]),
            3 => words[at] = other,
            // One name for another keeps the syntax, and so reaches the type checker.
            _ => {
                let names: Vec<usize> = (0..words.len()).filter(|&index| is_name(words[index])).collect();
                words[names[at % names.len()]] = words[names[random.usize(..names.len())]];
            }
        }
    }
    words.join(" ")
}

fn is_well_sorted(spec: &TypedSpec, expr: ExprId) -> bool {
    use Sort::{Formula, Int, Relation};
    let node = &spec[expr];
    let sorts: Vec<Sort> = node.kind.children().into_iter().map(|child| spec[child].sort).collect();
    match (&node.kind, &sorts[..], node.sort) {
        (ExprKind::Binary(op, ..), &[Relation(a), Relation(b)], Relation(result)) => match op {
            BinaryOp::Join => result + 2 == a + b,
            BinaryOp::Product => result == a + b,
            BinaryOp::DomainRestriction => a == 1 && result == b,
            BinaryOp::RangeRestriction => b == 1 && result == a,
            _ => a == b && result == a,
        },
        (ExprKind::In(..) | ExprKind::Equal(..), [Relation(a), Relation(b)], Formula) => a == b,
        (ExprKind::If { .. }, &[Formula, a, b], sort) => a == sort && b == sort,
        (ExprKind::Next(_) | ExprKind::Let { .. }, &[.., last], sort) => last == sort,
        (ExprKind::Var(var), _, sort) => spec[*var].sort == sort,
        (ExprKind::Call { func, .. }, args, sort) => {
            let params = spec[*func].params.iter().map(|param| &spec[param.decl.var].sort);
            params.eq(args) && spec[spec[*func].body].sort == sort
        }
        (ExprKind::Comprehension { decls, .. }, [.., Formula], Relation(arity)) => arity == decls.len(),
        (ExprKind::Unary(..), [Relation(2)], Relation(2))
        | (ExprKind::Compare(..), [Int, Int], Formula)
        | (ExprKind::Arithmetic(..), [Int, Int], Int)
        | (ExprKind::Singleton(_), [Int], Relation(1))
        | (ExprKind::SumOfSet(_), [Relation(1)], Int)
        | (ExprKind::Count(_), [Relation(_)], Int)
        | (ExprKind::Test(..), [Relation(_)], Formula)
        | (ExprKind::Sum { .. }, [.., Int], Int)
        | (ExprKind::Quantified { .. }, [.., Formula], Formula)
        | (ExprKind::TotalOrder { .. }, [Relation(1), Relation(1), Relation(2)], Formula)
        | (_, [], _) => true,
        (_, operands, sort) => sort == Formula && operands.iter().all(|&operand| operand == Formula),
    }
}

#[test]
fn damaged_text_is_refused_or_well_sorted() {
    SEEDS.iter().for_each(|seed| drop(crate::spec(seed)));
    let scale: u64 = std::env::var("EMBEE_TEST_SCALE").map_or(1, |scale| scale.parse().unwrap());
    let mut accepted = 0;
    for seed in 0..150 * scale {
        let text = damaged(&mut fastrand::Rng::with_seed(seed));
        let outcome =
            std::panic::catch_unwind(|| load_str("fuzz.als", &text).map_err(|errors| errors.to_string()));
        let Ok(spec) = outcome.unwrap_or_else(|_| panic!("seed {seed}: {text}")) else { continue };
        let constraints = spec.constraints.iter().map(|constraint| constraint.formula);
        let roots: Vec<_> = constraints.chain(spec.commands.iter().map(|command| command.goal)).collect();
        assert!(roots.iter().all(|&root| spec.free_vars(root).is_empty()), "seed {seed}: {text}");
        for expr in spec.reachable(roots) {
            assert!(is_well_sorted(&spec, expr), "seed {seed}: `{}` in {text}", spec.display(expr));
        }
        accepted += 1;
    }
    assert!(accepted > 0);
}

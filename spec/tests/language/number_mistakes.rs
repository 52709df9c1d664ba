//! Arithmetic that Alloy accepts, but that a program's states refuse.

use embee_spec::{Multiplicities, TypedSpec, mistakes_if_several, number_mistakes};

use crate::spec;

const MODEL: &str = "
sig Amount {}
sig Product { stock: Int }
sig Line { price: Int, product: Product, amount: Amount }
sig Order { paid, refunded: Int, tip: lone Int, lines: set Line, codes: set Int, log: seq Int, after_: lone Order }
sig Bill { due, settled: Int, open_ = due - settled, twice = mul[due + due, 1] }
one sig Shop { best: Order, queue: seq Order }
pred rises[s: Int -> Order] { s[0].paid < s[1].paid }
pred far[place: Int -> Int] { place.univ < univ.place }
fun owed[o: Order]: Int { o.paid - o.refunded }
fun gap[a, b: Int]: Int { a - b }
fun same[x: set Int]: set Int { x }
fun prices[o: Order]: Int { o.lines.price }
pred small[x: Int] { x < 5 }
";

fn with_fact(text: &str) -> (TypedSpec, Vec<embee_spec::ExprId>) {
    let spec = spec(&format!("{MODEL} fact {{ all o: Order, p: Product | {text} }}"));
    let roots = spec.constraints.iter().map(|constraint| constraint.formula).collect();
    (spec, roots)
}

/// The fact, what is underlined, and the text to write instead.
const REFUSED: &[(&str, &str, &str)] = &[
    ("o.paid - o.refunded >= 0", "o.paid - o.refunded", "`minus[o.paid, o.refunded]`"),
    ("o.paid + 1 > o.tip", "o.paid + 1", "`plus[o.paid, 1]`"),
    (
        "o.paid + o.tip - o.refunded > 0",
        "o.paid + o.tip - o.refunded",
        "minus[plus[o.paid, o.tip], o.refunded]",
    ),
    ("#o.lines + #o.codes < 9", "#o.lines + #o.codes", "`plus[#o.lines, #o.codes]`"),
    ("o.paid = mul[o.tip + 1, 2]", "o.tip + 1", "plus"),
    ("let net = o.paid - o.refunded | net > 0", "o.paid - o.refunded", "minus"),
    ("let a = o.paid + 1 | a + o.tip > 0", "a + o.tip", "plus"),
    ("owed[o] >= 0", "o.paid - o.refunded", "minus"),
    ("gap[o.paid, 1] >= 0", "a - b", "`minus[a, b]`"),
    ("small[o.paid + 1]", "o.paid + 1", "plus"),
    ("(some o.tip => o.paid + o.tip else 0) < 9", "o.paid + o.tip", "plus"),
    ("0 = (sum l: o.lines | l.price - 1)", "l.price - 1", "minus"),
    ("o.paid - o.lines.price >= 0", "o.paid - o.lines.price", "minus"),
    ("Order.paid - Order.refunded >= 0", "Order.paid - Order.refunded", "minus"),
    ("o.paid = sum o.lines.price", "o.lines.price", ": o.lines | "),
    ("o.paid = sum Line.price", "Line.price", ": Line | "),
    ("o.paid = sum o.(lines.price)", "o.(lines.price)", "sum"),
    ("o.lines.price <= o.paid", "o.lines.price", "each object"),
    ("(product.p).price <= p.stock", "(product.p).price", ": product.p | "),
    ("o.^after_.paid > 0", "o.^after_.paid", "sum"),
    ("prices[o] > 0", "o.lines.price", "sum"),
    ("o.paid = sum o.log.elems", "o.log.elems", "(sum i: s.inds | s[i])"),
    ("all l: Line | sum[l.amount] = 0", "l.amount", "open embee/decimal"),
    ("o.paid = (sum n: o.lines.price | n)", "o.lines.price", ": o.lines | "),
    ("all b: Bill | b.open_ >= 0", "due - settled", "minus"),
    ("all b: Bill | b.twice = 0", "due + due", "plus"),
    ("o.*after_ > 0", "o.*after_", "holds none"),
];

#[test]
fn each_mistake_has_its_place_and_its_remedy() {
    for &(text, underlined, remedy) in REFUSED {
        let (spec, roots) = with_fact(text);
        let found = number_mistakes(&spec, &roots);
        let rendered: String = found.iter().map(|mistake| mistake.render(&spec.sources, false)).collect();
        assert_eq!(found.len(), 1, "{text}\n{rendered}");
        assert_eq!(spec.sources.text(found[0].labels[0].span), underlined, "{rendered}");
        assert!(rendered.contains(remedy), "{rendered}");
    }
}

#[test]
fn sound_arithmetic_is_accepted() {
    for text in [
        "minus[o.paid, o.refunded] >= 0 and o.tip < 9 and Shop.best.after_.paid > 0",
        "o.codes = o.paid + o.tip and o.paid in 1 + 2",
        "max[o.paid + o.tip] > min[o.lines.price]",
        "sum o.codes > sum (o.codes - 0)",
        "sum (o.codes + o.after_.codes) > 0",
        "o.paid = (sum l: o.lines | l.price)",
        "all l: Line | (lines.l).paid > 0 and (after_.o).paid > 0",
        "all i: o.log.inds | o.log[i] <= o.log.last and o.log.first < o.log[plus[i, 1]]",
        "some o.log.subseq[1, 2] + o.log.add[3] + o.log.append[o.log] + o.log.insert[0, 1]",
        "same[o.paid] > 0 and same[o.paid + 1] = o.codes",
        "owed[o] = o.paid",
        "rises[Shop.queue] and Shop.queue.rest[0].paid > 0 and far[1 -> 2]",
    ] {
        let (spec, roots) = with_fact(text);
        assert_eq!(
            (number_mistakes(&spec, &roots), mistakes_if_several(&spec, &roots)),
            (vec![], vec![]),
            "{text}"
        );
    }
}

#[test]
fn a_field_of_a_whole_signature_is_a_mistake_only_for_several_objects() {
    let (spec, roots) = with_fact("Order.paid >= 0");
    assert_eq!(number_mistakes(&spec, &roots), []);
    let sigs: Vec<_> = mistakes_if_several(&spec, &roots).iter().map(|(sig, _)| &spec[*sig].name).collect();
    assert_eq!(sigs, ["Order"]);
}

#[test]
fn decimals_and_instants_have_the_same_mistakes() {
    let model = "open embee/time sig S { a, b: Decimal, t: Instant, more: set S }";
    for text in [
        "s.a - s.b >= 0",
        "round[s.a + 0.5, 0] = 1",
        "s.a = sum s.more.a",
        "0 = (sum x: S | x.a - x.b)",
        "sum[s.t] = 0",
    ] {
        let spec = spec(&format!("{model} fact {{ all s: S | {text} }}"));
        let roots: Vec<_> = spec.constraints.iter().map(|constraint| constraint.formula).collect();
        assert_eq!(number_mistakes(&spec, &roots).len(), 1, "{text}");
    }
}

#[test]
fn declarations_tell_how_many_values_there_are() {
    let mut spec = spec(MODEL);
    for (text, at_most_one, exactly_one) in [
        ("Shop.best.paid", true, true),
        ("#Order", true, true),
        ("let o = Shop.best | o.tip", true, false),
        ("Shop.best.log[0]", true, false),
        ("max[Order.paid]", true, false),
        ("Shop.best.lines.price", false, false),
        ("Order.paid", false, false),
        ("1 + 2", false, false),
    ] {
        let expr = spec.parse_expr("query", text, &[]).unwrap();
        let counts = Multiplicities::new(&spec);
        assert_eq!(
            (counts.is_at_most_one(expr), counts.is_exactly_one(expr)),
            (at_most_one, exactly_one),
            "{text}"
        );
    }
}

//! The built-in functions against independent definitions: fractions of big integers, a calendar that
//! counts days one month at a time, and lists of characters.

use embee_spec::{Builtin, Comparison, Instant};
use embee_state::{StateValue, Undefined, Universe};
use embee_testkit::seeds;
use fastrand::Rng;
use num_bigint::BigInt;
use num_traits::{Signed, Zero};

/// Every number here is a whole multiple of 10 to the minus this.
const PLACES: u32 = 100;

fn power(exponent: u32) -> BigInt {
    BigInt::from(10).pow(exponent)
}

/// The text of `units / 10^PLACES`, with no needless zeros.
fn text_of(units: &BigInt) -> String {
    let digits = format!("{:0>width$}", units.abs(), width = PLACES as usize + 1);
    let (whole, fraction) = digits.split_at(digits.len() - PLACES as usize);
    let text = format!("{}{whole}.{fraction}", if units.is_negative() { "-" } else { "" });
    text.trim_end_matches('0').trim_end_matches('.').to_owned()
}

/// Short numbers, halves, and those at the edges of each form that a value can take.
fn random_units(rng: &mut Rng) -> BigInt {
    let digits = match rng.u8(..6) {
        0 | 1 => BigInt::from(rng.i32(-3000..3000)),
        2 => BigInt::from(rng.i32(-30..30) * 5),
        3 => (BigInt::from(1) << *rng.choice(&[55, 61, 63, 127]).unwrap()) + rng.i8(-2..3),
        4 => BigInt::from(rng.i64(..) >> rng.u8(..50)),
        _ => BigInt::from(rng.i128(..)),
    };
    let places = *rng.choice(&[0, 0, 1, 2, 2, 3, 9, 17, 19, 31, 32, 33, 45]).unwrap();
    digits * power(PLACES - places) * if rng.bool() { 1 } else { -1 }
}

/// Of the multiples of 10 to the minus `places` around the quotient, the nearest, and of two the even one.
fn nearest(a: &BigInt, b: &BigInt, places: i32) -> BigInt {
    let step = power((PLACES as i32 - places) as u32);
    let (scaled, unit) = (a * power(PLACES), b * &step);
    let candidates = (-1..=1).map(|offset| &scaled / &unit + offset);
    candidates.min_by_key(|count: &BigInt| ((count * &unit - &scaled).abs(), count.bit(0))).unwrap() * step
}

#[test]
fn decimals_are_exact_and_equal_by_value() {
    let (universe, other) = (Universe::named(Vec::new()), Universe::named(Vec::new()));
    let value = |units: &BigInt| universe.parse_decimal(&text_of(units)).unwrap();
    for seed in seeds(600) {
        let mut rng = Rng::with_seed(seed);
        let (a, b, places) = (random_units(&mut rng), random_units(&mut rng), rng.i32(-3..12));
        let (x, y, count) = (value(&a), value(&b), StateValue::small(places.into()).unwrap());
        let check = |builtin, args: &[StateValue], expected: BigInt| {
            let found = universe.apply(builtin, args).unwrap();
            let call = format!("seed {seed}: {builtin:?} of {}, {}, {places}", text_of(&a), text_of(&b));
            assert_eq!((universe.name(found), found), (text_of(&expected), value(&expected)), "{call}");
        };
        check(Builtin::Plus, &[x, y], &a + &b);
        check(Builtin::Minus, &[x, y], &a - &b);
        check(Builtin::Multiply, &[x, y], &a * &b / power(PLACES));
        check(Builtin::Abs, &[x], a.abs());
        check(Builtin::Round, &[x, count], nearest(&a, &power(PLACES), places));
        if !b.is_zero() {
            check(Builtin::Quotient, &[x, y, count], nearest(&a, &b, places));
        }
        assert_eq!(universe.order(x, y), a.cmp(&b), "seed {seed}");
        assert!(!x.is_ordered_by_bits_with(y) || x.cmp(&y) == a.cmp(&b), "seed {seed}");
        assert_eq!(x.is_integer(), (&a % power(PLACES)).is_zero(), "seed {seed}");
        assert_eq!(universe.parse_decimal(&format!("{a}e-{PLACES}")), Some(x), "seed {seed}");
        assert_eq!(other.name(other.adopt(&universe, x)), text_of(&a), "seed {seed}");
        assert_eq!(universe.adopt(&other, other.adopt(&universe, x)), x, "seed {seed}");
    }
}

#[test]
fn only_finite_numbers_of_a_sane_size_are_decimals() {
    let universe = Universe::named(Vec::new());
    for text in [
        "",
        "-",
        ".",
        "1.2.3",
        "1_000",
        " 1",
        "NaN",
        "inf",
        "0x10",
        "1e",
        "--1",
        "1e999999999",
        "1e-9223372036854775808",
    ] {
        assert_eq!(universe.parse_decimal(text), None, "{text}");
    }
    assert_eq!(universe.parse_decimal("-0.00"), Some(StateValue::index(0)));
    let by_zero = universe.apply(Builtin::Quotient, &[1, 0, 2].map(StateValue::index));
    assert_eq!(by_zero, Err(Undefined::Because("this divides by zero")));
}

/// The text of a random time with a zone, and its nanoseconds since the year 1.
fn random_time(rng: &mut Rng) -> (String, i128) {
    let is_leap = |year: i128| year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    let year = if rng.bool() { rng.i128(1998..2075) } else { rng.i128(2..9999) };
    let months = [31, 28 + i128::from(is_leap(year)), 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
    let month = rng.usize(..12);
    let (day, hour, minute, second) =
        (rng.i128(0..months[month]), rng.i128(0..24), rng.i128(0..60), rng.i128(0..60));
    let unit = *rng.choice(&[1, 1000, 1_000_000_000]).unwrap();
    let (nanos, ahead) = (rng.i128(0..1_000_000_000) / unit * unit, rng.i128(-48..48) * 15);
    let days = (1..year).map(|year| 365 + i128::from(is_leap(year))).sum::<i128>()
        + months[..month].iter().sum::<i128>()
        + day;
    let zone =
        format!("{}{:02}:{:02}", if ahead < 0 { '-' } else { '+' }, ahead.abs() / 60, ahead.abs() % 60);
    let text = format!(
        "{year:04}-{:02}-{:02}T{hour:02}:{minute:02}:{second:02}.{nanos:09}{zone}",
        month + 1,
        day + 1
    );
    (text, (((days * 24 + hour) * 60 + minute - ahead) * 60 + second) * 1_000_000_000 + nanos)
}

#[test]
fn instants_follow_the_calendar_in_every_zone() {
    let (universe, other) = (Universe::named(Vec::new()), Universe::named(Vec::new()));
    let instant = |text: &str| universe.apply(Builtin::Instant, &[universe.string(text)]).unwrap();
    for seed in seeds(300) {
        let mut rng = Rng::with_seed(seed);
        let ((from, start), (to, end)) = (random_time(&mut rng), random_time(&mut rng));
        let (x, y) = (instant(&from), instant(&to));
        let elapsed = universe.apply(Builtin::Elapsed, &[x, y]).unwrap();
        assert_eq!(
            universe.name(elapsed),
            text_of(&(BigInt::from(end - start) * power(PLACES - 9))),
            "{from} {to}"
        );
        assert_eq!(universe.order(x, y), start.cmp(&end), "{from} {to}");
        assert_eq!(universe.apply(Builtin::Shift, &[x, elapsed]), Ok(y), "{from} {to}");
        assert_eq!(instant(&universe.name(x)), x, "{from}");
        assert_eq!(other.name(other.adopt(&universe, x)), universe.name(x), "{from}");

        let zoneless = universe.instant(Instant { has_zone: false, ..universe.as_instant(x).unwrap() });
        assert!(
            zoneless.is_instant() && !zoneless.is_number() && !zoneless.is_string() && zoneless != x,
            "{from}"
        );
        for builtin in [Builtin::Order(Comparison::Less), Builtin::Elapsed] {
            assert_eq!(universe.apply(builtin, &[zoneless, y]), Err(Undefined::MixedZones(zoneless, y)));
        }
    }
}

#[test]
fn strings_are_lists_of_code_points() {
    // The last two sort the other way in UTF-16.
    const LETTERS: [(char, char); 6] =
        [('a', 'a'), ('A', 'a'), ('Ë', 'ë'), ('.', '.'), ('\u{FF5E}', '\u{FF5E}'), ('😀', '😀')];
    let universe = Universe::named(Vec::new());
    let string = |letters: &[char]| universe.string(&String::from_iter(letters));
    for seed in seeds(300) {
        let mut rng = Rng::with_seed(seed);
        let mut draw =
            |most| (0..rng.usize(..=most)).map(|_| LETTERS[rng.usize(..6)]).collect::<(Vec<_>, Vec<_>)>();
        let ((a, lower), (b, _)) = (draw(5), draw(2));
        let apply = |builtin: Builtin| {
            universe.apply(builtin, &[string(&a), string(&b)][..builtin.operands().len()]).unwrap()
        };
        let holds = |builtin| apply(builtin) == StateValue::index(1);
        assert_eq!(apply(Builtin::Length), StateValue::index(a.len() as u32));
        assert_eq!(apply(Builtin::Lower), string(&lower));
        assert_eq!(apply(Builtin::Concat), string(&[&a[..], &b].concat()));
        assert_eq!(holds(Builtin::Contains), (0..=a.len()).any(|start| a[start..].starts_with(&b)));
        assert_eq!(
            (holds(Builtin::StartsWith), holds(Builtin::EndsWith)),
            (a.starts_with(&b), a.ends_with(&b))
        );
        assert_eq!(holds(Builtin::Order(Comparison::Less)), a < b);
        let fits =
            a.len() == b.len() && a.iter().zip(&b).all(|(letter, wanted)| letter == wanted || *wanted == '.');
        assert_eq!(holds(Builtin::Matches), fits, "{a:?} {b:?}");
    }
    let matches =
        |text, pattern| universe.apply(Builtin::Matches, &[universe.string(text), universe.string(pattern)]);
    assert_eq!(
        [matches("ab", "a|ab"), matches("ab", "a|b"), matches("a\n", "a")],
        [1, 0, 0].map(|truth| Ok(StateValue::index(truth)))
    );
}

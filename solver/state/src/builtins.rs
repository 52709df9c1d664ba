//! What the functions of `embee/decimal`, `embee/time` and `embee/string` compute. Every engine calls these.

use std::borrow::Cow;
use std::cmp::Ordering;

use embee_spec::{Builtin, Decimal, Diagnostic, Instant, Operand, Span};

use crate::{StateValue, Stop, Universe};

const SHOWN_CHARS: usize = 60;
pub(crate) const ZONE_ADVICE: &str = "give both a zone: in the program, or for text in the mapping, as in `instant[concat[this.created, \"Z\"]]`";

/// Why a built-in function has no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Undefined {
    /// The value is not of the kind named.
    NotA(&'static str, StateValue),
    /// One time has a zone and the other has none.
    MixedZones(StateValue, StateValue),
    Unordered(StateValue, StateValue),
    /// The value is a string, but no regular expression.
    BadPattern(StateValue),
    /// The function has no natural value for an empty operand, and 0 would pass for one.
    EmptyOperand(Builtin),
    SeveralValues,
    Because(&'static str),
}

impl Undefined {
    /// Mixed zones and a bad pattern are errors. The rest leave a formula undecided, unless another part
    /// of it, such as a guard, settles it.
    pub fn into_stop(self, universe: &Universe, place: Option<Span>) -> Stop {
        let name = |value| universe.name(value).chars().take(SHOWN_CHARS).collect::<String>();
        let (message, help) = match self {
            Self::NotA(kind, value) => (format!("{} is not {kind}", name(value)), None),
            Self::MixedZones(a, b) => (
                format!(
                    "a time with a zone cannot be compared with one that has none: {} and {}",
                    name(a),
                    name(b)
                ),
                Some(ZONE_ADVICE),
            ),
            Self::Unordered(a, b) => (format!("{} and {} have no order", name(a), name(b)), None),
            Self::BadPattern(text) => {
                let cause = universe.pattern(text).err().map(|cause| cause.to_string()).unwrap_or_default();
                (format!("{} is not a regular expression: {cause}", name(text)), None)
            }
            Self::EmptyOperand(builtin) => (
                format!("an operand of `{}` is empty, so it has no value", builtin.name()),
                Some("say what holds then, as in `some o.shipped implies ...`"),
            ),
            Self::SeveralValues => (
                "an operand holds several values, where one is needed".to_owned(),
                Some("take them one at a time with `all`, or take the `max` or the `min`"),
            ),
            Self::Because(reason) => (reason.to_owned(), None),
        };
        let diagnostic = place.into_iter().fold(Diagnostic::error(message), |all, span| all.at(span, ""));
        let diagnostic = Box::new(help.into_iter().fold(diagnostic, Diagnostic::help));
        match self {
            Self::MixedZones(..) | Self::BadPattern(_) => Stop::Error(diagnostic),
            _ => Stop::Undecided(diagnostic),
        }
    }
}

/// Two values can be compared if they have the same class, and it is not the last one listed here.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum OrderClass {
    Number,
    Instant { has_zone: bool },
    String,
    Other,
}

impl StateValue {
    #[inline]
    fn class(self) -> OrderClass {
        match self.has_zone() {
            Some(has_zone) => OrderClass::Instant { has_zone },
            None if self.is_number() => OrderClass::Number,
            None if self.is_string() => OrderClass::String,
            None => OrderClass::Other,
        }
    }

    /// Whether `<` has a meaning between the two.
    #[inline]
    pub fn is_comparable_with(self, other: Self) -> bool {
        self.class() == other.class() && self.class() != OrderClass::Other
    }
}

fn truth(holds: bool) -> StateValue {
    StateValue::index(holds.into())
}

impl Universe {
    /// A total order of all values, which is that of `<` wherever `<` has a meaning.
    #[inline]
    pub fn order(&self, a: StateValue, b: StateValue) -> Ordering {
        match a.class() {
            class if class != b.class() => class.cmp(&b.class()),
            OrderClass::Number => self.compare_numbers(a, b),
            OrderClass::Instant { .. } => self.as_instant(a).cmp(&self.as_instant(b)),
            // The bytes of UTF-8 sort as its code points do.
            OrderClass::String => self.as_string(a).cmp(&self.as_string(b)),
            OrderClass::Other => a.cmp(&b),
        }
    }

    /// The one value that a function is given for a set. It is empty only for an empty [`Operand::Single`].
    #[inline]
    pub fn operand(&self, operand: Operand, members: &[StateValue]) -> Result<StateValue, Undefined> {
        match (operand, members) {
            (Operand::Single | Operand::Either, &[only]) => Ok(only),
            (Operand::Number, &[only]) => self.number(only),
            (Operand::Single, []) => Ok(StateValue::EMPTY),
            (Operand::Single, _) => Err(Undefined::SeveralValues),
            _ => members
                .iter()
                .try_fold(StateValue::index(0), |sum, &member| Ok(self.add(sum, self.number(member)?))),
        }
    }

    /// A string gets here only from a mapping's expression, where it stands for the number that it spells.
    #[inline]
    fn number(&self, value: StateValue) -> Result<StateValue, Undefined> {
        if value.is_number() {
            return Ok(value);
        }
        self.as_string(value)
            .and_then(|text| self.parse_decimal(&text))
            .ok_or(Undefined::NotA("a number", value))
    }

    /// The function's value for what [`Self::operand`] made of its operands. It may be [`StateValue::EMPTY`].
    /// A predicate gives the integer 1 or 0.
    pub fn apply(&self, builtin: Builtin, args: &[StateValue]) -> Result<StateValue, Undefined> {
        if args.contains(&StateValue::EMPTY) {
            return match builtin {
                Builtin::Elapsed | Builtin::Length => Err(Undefined::EmptyOperand(builtin)),
                _ if builtin.result().is_none() => Ok(truth(false)),
                _ => Ok(StateValue::EMPTY),
            };
        }
        let (a, b) = (args[0], args[args.len() - 1]);
        let text = |value| self.as_string(value).ok_or(Undefined::NotA("a string", value));
        let time = |value| self.as_instant(value).ok_or(Undefined::NotA("an instant", value));
        let test = |holds: fn(&str, &str) -> bool| Ok(truth(holds(&text(a)?, &text(b)?)));
        match builtin {
            Builtin::Sum => Ok(a),
            Builtin::Whole => {
                if a.is_integer() {
                    Ok(a)
                } else {
                    Err(Undefined::NotA("an integer", a))
                }
            }
            Builtin::Plus => Ok(self.add(a, b)),
            Builtin::Minus => Ok(self.subtract(a, b)),
            Builtin::Multiply => {
                self.multiply(a, b).ok_or(Undefined::Because("this number has too many digits to work out"))
            }
            Builtin::Abs if self.compare_numbers(a, StateValue::index(0)).is_lt() => {
                Ok(self.subtract(StateValue::index(0), a))
            }
            Builtin::Abs => Ok(a),
            Builtin::Round => self.rounded_quotient(a, StateValue::index(1), b),
            Builtin::Quotient => self.rounded_quotient(a, args[1], b),
            Builtin::Compare(comparison) | Builtin::Order(comparison) => {
                comparable(a, b).map(|()| truth(comparison.accepts(self.order(a, b))))
            }
            Builtin::Comparable => {
                let spelled =
                    |text: Cow<str>| self.parse_decimal(&text).or_else(|| self.parse_instant(&text));
                Ok(self.as_string(a).and_then(spelled).unwrap_or(a))
            }
            Builtin::Instant if a.is_instant() => Ok(a),
            Builtin::Instant => (self.as_string(a).and_then(|text| self.parse_instant(&text)))
                .ok_or(Undefined::NotA("a time in ISO 8601", a)),
            Builtin::Elapsed => {
                let nanos = time(b)?.nanos.checked_sub(time(a)?.nanos).ok_or(OUT_OF_REACH)?;
                comparable(a, b).map(|()| self.scaled_wide(nanos, 9))
            }
            Builtin::Shift => {
                let start = time(a)?;
                let nanos =
                    self.nanoseconds(b).and_then(|by| start.nanos.checked_add(by)).ok_or(OUT_OF_REACH)?;
                Ok(self.instant(Instant { nanos, ..start }))
            }
            Builtin::Length => Ok(self.scaled(text(a)?.chars().count() as i64, 0)),
            Builtin::Concat => self.concatenation(&text(a)?, &text(b)?),
            Builtin::Lower => {
                let (text, lower) = text(a).map(|text| (text.clone(), text.to_lowercase()))?;
                Ok(if lower == text { a } else { self.string(&lower) })
            }
            Builtin::Contains => test(|text, part| text.contains(part)),
            Builtin::StartsWith => test(|text, part| text.starts_with(part)),
            Builtin::EndsWith => test(|text, part| text.ends_with(part)),
            Builtin::Matches if !b.is_string() => Err(Undefined::NotA("a string", b)),
            Builtin::Matches => {
                Ok(truth(self.pattern(b).map_err(|_| Undefined::BadPattern(b))?.matches(&text(a)?)))
            }
        }
    }

    fn parse_instant(&self, text: &str) -> Option<StateValue> {
        Instant::parse(text).map(|instant| self.instant(instant))
    }

    fn rounded_quotient(
        &self,
        a: StateValue,
        b: StateValue,
        places: StateValue,
    ) -> Result<StateValue, Undefined> {
        let places = (places.as_small().filter(|places| places.abs() <= Decimal::MAX_PLACES))
            .ok_or(Undefined::NotA("a whole number of places, of at most 10000", places))?;
        self.quotient(a, b, places).ok_or(Undefined::Because("this divides by zero"))
    }

    /// Repeated doubling would soon exhaust the memory.
    fn concatenation(&self, front: &str, back: &str) -> Result<StateValue, Undefined> {
        const MAX_BYTES: usize = 1 << 26;
        if front.len() + back.len() > MAX_BYTES {
            return Err(Undefined::Because("this string is too long to work out"));
        }
        Ok(self.string(&[front, back].concat()))
    }
}

const OUT_OF_REACH: Undefined = Undefined::Because(
    "an instant is a whole number of nanoseconds, and this one would be finer or too far away",
);

fn comparable(a: StateValue, b: StateValue) -> Result<(), Undefined> {
    match a.is_comparable_with(b) {
        true => Ok(()),
        false if a.is_instant() && b.is_instant() => Err(Undefined::MixedZones(a, b)),
        false => Err(Undefined::Unordered(a, b)),
    }
}

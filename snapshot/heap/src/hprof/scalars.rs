//! The JDK's classes whose instances are values with no identity, as they are in a capture.

use num_bigint::{BigInt, Sign};

use super::guava;
use super::jvm::{ENUM_CLASS, Jvm, JvmInstance};
use super::records::HprofValue;
use crate::{HeapBuilder, Word};

pub(super) enum Scalar {
    Word(Word),
    /// A box stands for what it holds.
    Held(HprofValue),
    /// An enum constant that stands for a string or a number.
    Constant {
        name: Word,
        value: HprofValue,
    },
}

/// Gives `None` if the file lacks a part of the instance.
pub(super) type ScalarDecoder = fn(&Jvm<'_>, JvmInstance<'_>, &mut HeapBuilder) -> Option<Scalar>;

/// For a class, given with its superclasses.
pub(super) fn decoder(lineage: &[String]) -> Option<ScalarDecoder> {
    if lineage.iter().any(|class| class == ENUM_CLASS) {
        return Some(constant);
    }
    match guava::unshaded(&lineage[0]) {
        "com.google.common.base.Present" => {
            return Some(|_, this, _| this.get("reference").map(Scalar::Held));
        }
        "com.google.common.base.Absent" => return Some(|_, _, _| Some(Scalar::Held(HprofValue::NULL))),
        // The fields of an ORM's proxy stay empty, whether or not its entity is loaded.
        class if class.contains("$HibernateProxy") || class.contains("_$$_j") => return Some(|_, _, _| None),
        _ => {}
    }
    let (package, name) = lineage[0].rsplit_once('.')?;
    if !["java.lang", "java.math", "java.util", "java.util.concurrent.atomic"].contains(&package) {
        return None;
    }
    Some(match name {
        "String" | "StringBuilder" | "StringBuffer" => {
            |jvm, this, builder| Some(Scalar::Word(builder.string(&jvm.string(this)?)))
        }
        "Boolean" | "Byte" | "Character" | "Short" | "Integer" | "Long" | "Float" | "Double" | "Optional"
        | "AtomicInteger" | "AtomicLong" | "AtomicReference" => {
            |_, this, _| this.get("value").map(Scalar::Held)
        }
        "OptionalInt" | "OptionalLong" | "OptionalDouble" => |_, this, _| {
            let is_present = this.get("isPresent")? == HprofValue::Bool(true);
            Some(Scalar::Held(if is_present { this.get("value")? } else { HprofValue::NULL }))
        },
        "AtomicBoolean" => |_, this, _| Some(Scalar::Word(Word::bool(this.int("value")? != 0))),
        "BigInteger" => {
            |jvm, this, builder| Some(Scalar::Word(builder.big_integer(&big_integer(jvm, this)?)))
        }
        "BigDecimal" => big_decimal,
        "UUID" => |_, this, builder| {
            let hex = format!("{:016x}{:016x}", this.int("mostSigBits")?, this.int("leastSigBits")?);
            let groups = [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]];
            Some(Scalar::Word(builder.string(&groups.join("-"))))
        },
        _ => return None,
    })
}

/// As in a capture, a constant's value is its field `value` or `code`, or its only field if that is a number.
fn constant(jvm: &Jvm<'_>, this: JvmInstance<'_>, builder: &mut HeapBuilder) -> Option<Scalar> {
    const NUMBERS: [&str; 8] =
        ["Byte", "Short", "Integer", "Long", "Float", "Double", "BigInteger", "BigDecimal"];
    let name = builder.enum_constant(&jvm.string(jvm.instance(this.get("name")?)?)?);
    if ["java.time.Month", "java.time.DayOfWeek"].contains(&this.class.name.as_str()) {
        return Some(Scalar::Constant { name, value: HprofValue::Int(this.int("ordinal")? + 1) });
    }
    let class_of = |value| {
        let name = &jvm.instance(value)?.class.name;
        name.strip_prefix("java.lang.").or(name.strip_prefix("java.math."))
    };
    let is_number = |&value: &HprofValue| {
        matches!(value, HprofValue::Int(_) | HprofValue::Float(_) | HprofValue::Double(_))
            || class_of(value).is_some_and(|class| NUMBERS.contains(&class))
    };
    let is_text =
        |&value: &HprofValue| matches!(value, HprofValue::Char(_)) || class_of(value) == Some("String");
    let named = |wanted| this.own_fields().find(|(name, _)| *name == wanted)?.1;
    let value = match named("value").or(named("code")) {
        Some(value) => Some(value).filter(|value| is_number(value) || is_text(value)),
        None => this
            .own_fields()
            .next()
            .filter(|_| this.own_fields().count() == 1)
            .and_then(|only| only.1)
            .filter(is_number),
    };
    Some(value.map_or(Scalar::Word(name), |value| Scalar::Constant { name, value }))
}

fn big_integer(jvm: &Jvm<'_>, this: JvmInstance<'_>) -> Option<BigInt> {
    let digit =
        |digit: &HprofValue| if let HprofValue::Int(digit) = digit { Some(*digit as u32) } else { None };
    let digits = jvm.array(this.get("mag")?)?.iter().rev().map(digit).collect::<Option<_>>()?;
    Some(BigInt::new(if this.int("signum")? < 0 { Sign::Minus } else { Sign::Plus }, digits))
}

fn big_decimal(jvm: &Jvm<'_>, this: JvmInstance<'_>, builder: &mut HeapBuilder) -> Option<Scalar> {
    let digits = match this.int("intCompact")? {
        i64::MIN => big_integer(jvm, jvm.instance(this.get("intVal")?)?)?,
        compact => compact.into(),
    };
    let text = format!("{digits}e{}", this.int("scale")?.checked_neg()?);
    builder.decimal(&text).map(Scalar::Word)
}

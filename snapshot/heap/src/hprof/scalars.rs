//! The JDK's classes whose instances are values with no identity, as they are in a capture.

use num_bigint::{BigInt, Sign};

use super::jvm::{Instance, Jvm};
use super::records::Raw;
use crate::json::Scanner;
use crate::{Builder, Limits, Word};

pub(super) enum Scalar {
    Word(Word),
    /// A box stands for what it holds.
    Held(Raw),
}

/// Gives `None` if the file lacks a part of the instance.
pub(super) type Decoder = fn(&Jvm<'_>, Instance<'_>, &mut Builder) -> Option<Scalar>;

/// For a class, given with its superclasses.
pub(super) fn decoder(lineage: &[String]) -> Option<Decoder> {
    if lineage.iter().any(|class| class == "java.lang.Enum") {
        return Some(|jvm, this, builder| {
            Some(Scalar::Word(builder.enum_constant(&jvm.string(jvm.instance(this.get("name")?)?)?)))
        });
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
            let is_present = this.get("isPresent")? == Raw::Bool(true);
            Some(Scalar::Held(if is_present { this.get("value")? } else { Raw::NULL }))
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

fn big_integer(jvm: &Jvm<'_>, this: Instance<'_>) -> Option<BigInt> {
    let digit = |digit: &Raw| if let Raw::Int(digit) = digit { Some(*digit as u32) } else { None };
    let digits = jvm.array(this.get("mag")?)?.iter().rev().map(digit).collect::<Option<_>>()?;
    Some(BigInt::new(if this.int("signum")? < 0 { Sign::Minus } else { Sign::Plus }, digits))
}

fn big_decimal(jvm: &Jvm<'_>, this: Instance<'_>, builder: &mut Builder) -> Option<Scalar> {
    let digits = match this.int("intCompact")? {
        i64::MIN => big_integer(jvm, jvm.instance(this.get("intVal")?)?)?,
        compact => compact.into(),
    };
    let text = format!("{digits}e{}", this.int("scale")?.checked_neg()?);
    Scanner::new(text.as_bytes()).number(&mut builder.heap.store, &Limits::default()).ok().map(Scalar::Word)
}

//! The objects that also read as a value, as they do in a capture: times, durations, paths and the like.
//!
//! The plain reading of each is the object itself, so its fields can still be mapped.

use std::fmt::Write;

use jiff::civil::{Date, DateTime, Time};

use super::jvm::{Jvm, JvmInstance};
use super::records::HprofValue;
use crate::time::nanoseconds;
use crate::{HeapBuilder, Reading, Word};

const MILLISECOND: i128 = 1_000_000;

#[derive(Clone, Copy)]
pub(super) struct InstanceView<'a> {
    pub jvm: &'a Jvm<'a>,
    pub this: JvmInstance<'a>,
}

/// Each gives `None` if the file does not show the reading, which is then unknown.
#[derive(Clone, Copy)]
pub(super) enum ReadingDecoder {
    /// Nanoseconds since 1970.
    Epoch(fn(InstanceView<'_>) -> Option<i128>),
    /// ISO 8601.
    Civil(fn(InstanceView<'_>) -> Option<String>),
    Nanoseconds(fn(InstanceView<'_>) -> Option<i128>),
    /// In JSON's syntax.
    Number(fn(InstanceView<'_>) -> Option<String>),
    Text(fn(InstanceView<'_>) -> Option<String>),
}

/// The readings of a class, given with its superclasses. The first is the one that says most.
pub(super) fn decoders(lineage: &[String]) -> Option<&'static [ReadingDecoder]> {
    use ReadingDecoder::{Civil, Epoch, Nanoseconds, Number, Text};
    let own: &[ReadingDecoder] = match super::guava::unshaded(&lineage[0]) {
        "java.time.Instant" => &[Epoch(seconds_and_nanos)],
        "java.time.Duration" => &[Nanoseconds(seconds_and_nanos)],
        "java.time.LocalDate" => {
            &[Civil(|view| Some(date(view)?.to_string())), Text(|view| Some(date(view)?.to_string()))]
        }
        "java.time.LocalDateTime" => {
            &[Civil(|view| Some(date_time(view)?.to_string())), Text(java_date_time)]
        }
        "java.time.OffsetDateTime" => &[Epoch(with_offset), Text(java_with_offset)],
        "java.time.ZonedDateTime" => &[Epoch(with_offset), Text(java_with_zone)],
        "java.util.Date" => &[
            Epoch(|view| Some(i128::from(milliseconds(view)?) * MILLISECOND)),
            Number(|view| Some(milliseconds(view)?.to_string())),
        ],
        "java.sql.Timestamp" => {
            &[Epoch(|view| Some(nanoseconds(milliseconds(view)?.div_euclid(1000), view.this.int("nanos")?)))]
        }
        "java.util.GregorianCalendar" => &[Epoch(calendar)],
        "java.nio.file.attribute.FileTime" => &[Epoch(file_time)],
        "java.time.LocalTime" => &[Text(|view| Some(java_time(time(view)?)))],
        "java.time.YearMonth" => {
            &[Text(|view| Some(format!("{:04}-{:02}", year(view)?, view.this.int("month")?)))]
        }
        "java.time.MonthDay" => {
            &[Text(|view| Some(format!("--{:02}-{:02}", view.this.int("month")?, view.this.int("day")?)))]
        }
        "java.time.Period" => &[Text(period)],
        "java.time.Year" => &[Number(|view| Some(view.this.int("year")?.to_string()))],
        "java.time.OffsetTime" => &[Nanoseconds(offset_time)],
        "java.time.ZoneOffset" | "java.time.ZoneRegion" => &[Text(|view| view.text("id"))],
        "java.util.Currency" => &[Text(|view| view.text("currencyCode"))],
        "java.net.URI" => &[Text(|view| view.text("string"))],
        "java.io.File" | "sun.nio.fs.WindowsPath" => &[Text(|view| view.text("path"))],
        "sun.nio.fs.UnixPath" => &[Text(unix_path)],
        "java.net.URL" => &[Text(url)],
        "java.net.Inet4Address" => &[Text(|view| {
            Some(std::net::Ipv4Addr::from(view.field("holder")?.this.int("address")? as u32).to_string())
        })],
        "java.net.Inet6Address" | "java.net.InetSocketAddress" | "java.util.Locale" | "java.sql.Time" => {
            &[Text(|_| None)]
        }
        "java.util.concurrent.atomic.LongAdder" => &[Number(|view| {
            Some(
                view.this
                    .int("base")
                    .filter(|_| view.this.get("cells") == Some(HprofValue::NULL))?
                    .to_string(),
            )
        })],
        "java.util.concurrent.atomic.DoubleAdder" => &[Number(|_| None)],
        "com.google.common.primitives.UnsignedInteger" => {
            &[Number(|view| Some((view.this.int("value")? as u32).to_string()))]
        }
        "com.google.common.primitives.UnsignedLong" => {
            &[Number(|view| Some((view.this.int("value")? as u64).to_string()))]
        }
        // The day of a `java.sql.Date` depends on the JVM's zone, and a subclass may mean anything.
        _ if extends(
            lineage,
            &["java.util.Date", "java.util.Calendar", "java.time.chrono.ChronoLocalDateImpl"],
        ) =>
        {
            &[Civil(|_| None)]
        }
        _ if extends(lineage, &["java.nio.charset.Charset"]) => &[Text(|view| view.text("name"))],
        _ => return None,
    };
    Some(own)
}

fn extends(lineage: &[String], classes: &[&str]) -> bool {
    lineage.iter().any(|class| classes.contains(&class.as_str()))
}

impl ReadingDecoder {
    pub fn read(self, view: InstanceView<'_>, builder: &mut HeapBuilder) -> Reading {
        let mut string = |text: Option<String>| text.map_or(Word::UNKNOWN, |text| builder.string(&text));
        match self {
            Self::Civil(decode) => Reading::Instant(string(decode(view))),
            Self::Text(decode) => Reading::Text(string(decode(view))),
            Self::Epoch(decode) => {
                decode(view).map_or(Reading::Instant(Word::UNKNOWN), |time| builder.instant(time))
            }
            Self::Nanoseconds(decode) => {
                decode(view).map_or(Reading::Number(Word::UNKNOWN), |time| builder.duration(time))
            }
            Self::Number(decode) => {
                Reading::Number(decode(view).and_then(|text| builder.decimal(&text)).unwrap_or(Word::UNKNOWN))
            }
        }
    }
}

impl InstanceView<'_> {
    fn field(self, name: &str) -> Option<Self> {
        Some(Self { this: self.jvm.instance(self.this.get(name)?)?, ..self })
    }

    fn text(self, name: &str) -> Option<String> {
        self.jvm.string(self.field(name)?.this)
    }

    fn small<T: TryFrom<i64>>(self, name: &str) -> Option<T> {
        self.this.int(name)?.try_into().ok()
    }
}

fn seconds_and_nanos(view: InstanceView<'_>) -> Option<i128> {
    Some(nanoseconds(view.this.int("seconds")?, view.this.int("nanos")?))
}

fn year(view: InstanceView<'_>) -> Option<i16> {
    view.small("year").filter(|year| (1..=9999).contains(year))
}

fn date(view: InstanceView<'_>) -> Option<Date> {
    Date::new(year(view)?, view.small("month")?, view.small("day")?).ok()
}

fn time(view: InstanceView<'_>) -> Option<Time> {
    Time::new(view.small("hour")?, view.small("minute")?, view.small("second")?, view.small("nano")?).ok()
}

fn date_time(view: InstanceView<'_>) -> Option<DateTime> {
    Some(date(view.field("date")?)?.to_datetime(time(view.field("time")?)?))
}

fn offset(view: InstanceView<'_>) -> Option<i128> {
    Some(nanoseconds(view.field("offset")?.this.int("totalSeconds")?, 0))
}

fn with_offset(view: InstanceView<'_>) -> Option<i128> {
    let epoch = crate::time::since_epoch(0)?;
    Some(date_time(view.field("dateTime")?)?.duration_since(epoch).as_nanos() - offset(view)?)
}

fn offset_time(view: InstanceView<'_>) -> Option<i128> {
    Some(time(view.field("time")?)?.duration_since(Time::midnight()).as_nanos() - offset(view)?)
}

/// After a setter, the time is in the fields of `cdate` until something asks for it.
fn milliseconds(view: InstanceView<'_>) -> Option<i64> {
    let is_current = view.this.get("cdate")? == HprofValue::NULL
        || view.field("cdate")?.this.get("normalized")? == HprofValue::Bool(true);
    view.this.int("fastTime").filter(|_| is_current)
}

fn calendar(view: InstanceView<'_>) -> Option<i128> {
    let time =
        view.this.int("time").filter(|_| view.this.get("isTimeSet") == Some(HprofValue::Bool(true)))?;
    Some(i128::from(time) * MILLISECOND)
}

fn file_time(view: InstanceView<'_>) -> Option<i128> {
    let Some(unit) = view.field("unit") else { return seconds_and_nanos(view.field("instant")?) };
    Some(i128::from(view.this.int("value")?) * i128::from(unit.this.int("scale")?))
}

/// As Java prints it: no seconds if they are zero, and the fraction in groups of three digits.
fn java_time(time: Time) -> String {
    let text = format!("{time:.9}");
    let kept = match time.subsec_nanosecond() {
        0 if time.second() == 0 => 5,
        0 => 8,
        nanos if nanos % 1_000_000 == 0 => 12,
        nanos if nanos % 1000 == 0 => 15,
        _ => 18,
    };
    text[..kept].to_owned()
}

fn java_date_time(view: InstanceView<'_>) -> Option<String> {
    date_time(view).map(|moment| format!("{}T{}", moment.date(), java_time(moment.time())))
}

fn java_with_offset(view: InstanceView<'_>) -> Option<String> {
    Some(java_date_time(view.field("dateTime")?)? + &view.field("offset")?.text("id")?)
}

fn java_with_zone(view: InstanceView<'_>) -> Option<String> {
    let mut text = java_with_offset(view)?;
    if view.this.get("zone")? != view.this.get("offset")? {
        write!(text, "[{}]", view.field("zone")?.text("id")?).ok()?;
    }
    Some(text)
}

fn period(view: InstanceView<'_>) -> Option<String> {
    let mut text = "P".to_owned();
    for (field, unit) in [("years", 'Y'), ("months", 'M'), ("days", 'D')] {
        match view.this.int(field)? {
            0 if unit != 'D' || text != "P" => {}
            amount => write!(text, "{amount}{unit}").ok()?,
        }
    }
    Some(text)
}

/// The bytes are in the JVM's encoding of file names, so only ASCII is certain.
fn unix_path(view: InstanceView<'_>) -> Option<String> {
    let ascii =
        |byte| if let HprofValue::Int(byte @ 0..=0x7F) = byte { Some(char::from(byte as u8)) } else { None };
    view.text("stringValue")
        .or_else(|| view.jvm.array(view.this.get("path")?)?.into_iter().map(ascii).collect())
}

fn url(view: InstanceView<'_>) -> Option<String> {
    let authority = view.text("authority").filter(|text| !text.is_empty()).map(|text| format!("//{text}"));
    let fragment = view.text("ref").map(|text| format!("#{text}"));
    let [authority, fragment] = [authority, fragment].map(Option::unwrap_or_default);
    Some(format!("{}:{authority}{}{fragment}", view.text("protocol")?, view.text("file")?))
}

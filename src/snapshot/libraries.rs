//! [`Snapshot`] for the values of other crates, each behind the feature of its name.

#[cfg(any(test, feature = "chrono"))]
mod with_chrono {
    use chrono::{DateTime, NaiveDate, NaiveDateTime, TimeDelta, TimeZone};

    use crate::{Snapshot, Value, Walker};

    impl<Zone: TimeZone> Snapshot for DateTime<Zone> {
        fn snapshot(&self, walker: &mut Walker) -> Value {
            walker.instant(&format!("{:?}", self.to_utc()))
        }
    }

    impl Snapshot for NaiveDateTime {
        fn snapshot(&self, walker: &mut Walker) -> Value {
            walker.instant(&format!("{self:?}"))
        }
    }

    impl Snapshot for NaiveDate {
        fn snapshot(&self, walker: &mut Walker) -> Value {
            walker.instant(&format!("{self:?}"))
        }
    }

    impl Snapshot for TimeDelta {
        fn snapshot(&self, walker: &mut Walker) -> Value {
            walker.seconds(i128::from(self.num_seconds()) * 1_000_000_000 + i128::from(self.subsec_nanos()))
        }
    }
}

#[cfg(any(test, feature = "rust_decimal"))]
impl crate::Snapshot for rust_decimal::Decimal {
    fn snapshot(&self, walker: &mut crate::Walker) -> crate::Value {
        walker.decimal(&self.to_string())
    }
}

#[cfg(any(test, feature = "uuid"))]
impl crate::Snapshot for uuid::Uuid {
    fn snapshot(&self, walker: &mut crate::Walker) -> crate::Value {
        self.hyphenated().encode_lower(&mut Self::encode_buffer()).snapshot(walker)
    }
}

#[cfg(test)]
mod tests {
    use chrono::{DateTime, NaiveDate, TimeDelta};
    use rust_decimal::Decimal;

    use crate::{Snapshot, Spec};

    #[test]
    fn each_type_is_read_exactly() {
        fn is(value: &impl Snapshot, column: &str, expected: &str) {
            struct Holder<'a>(&'a dyn Snapshot);
            impl Snapshot for Holder<'_> {
                fn snapshot(&self, walker: &mut crate::Walker) -> crate::Value {
                    walker.object(self, "Holder", None, |fields| {
                        fields.add("v", self.0, &mut crate::snapshot::Kept::nothing());
                    })
                }
            }
            let spec = format!("open embee/time one sig Holder {{ v: {column} }} {{ v = {expected} }}");
            let report = Spec::parse(spec).unwrap().check_snapshot(&Holder(value)).unwrap();
            assert!(report.conforms(), "{report}");
        }
        let noon = DateTime::parse_from_rfc3339("2026-03-01T12:00:00.000000001+02:00").unwrap();
        is(&noon, "Instant", r#"instant["2026-03-01T10:00:00.000000001Z"]"#);
        is(&noon.naive_local(), "Instant", r#"instant["2026-03-01T12:00:00.000000001"]"#);
        is(&NaiveDate::from_ymd_opt(2026, 3, 1), "Instant", r#"instant["2026-03-01"]"#);
        is(&TimeDelta::milliseconds(-1500), "Decimal", "-1.5");
        is(&Decimal::new(9_007_199_254_740_993, 2), "Decimal", "90071992547409.93");
        is(&uuid::Uuid::from_u128(10), "String", r#""00000000-0000-0000-0000-00000000000a""#);
    }
}

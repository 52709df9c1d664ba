//! Embee's reports: text, JSON, JUnit, SARIF and HTML.

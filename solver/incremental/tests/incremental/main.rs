mod agreement;
mod changes;
mod oracle;

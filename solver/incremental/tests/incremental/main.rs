mod agreement;
mod changes;
mod oracle;
mod phrasings;
mod structures;
mod transitions;
mod workloads;

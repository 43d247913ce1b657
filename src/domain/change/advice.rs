//! What to do about a change.

use serde::Serialize;

use super::{Change, ChangeKind};

/// How to make a breaking change safely.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Steps {
    pub expand: String,
    pub migrate: String,
    pub contract: String,
}

pub(super) fn note(change: &Change) -> Option<&'static str> {
    match change.kind {
        ChangeKind::MadeOptional if change.unreadable.old_readers => {
            Some("Readers may rely on it: one with the old schema fails on the first message without a value.")
        }
        ChangeKind::MadeOptional => Some("Readers may rely on it being there."),
        ChangeKind::Loosened => Some("Readers may rely on the old constraint."),
        ChangeKind::Added if change.unreadable.old_readers => {
            Some("The old schema allows no other properties, so a reader that validates with it must update first.")
        }
        ChangeKind::EventAdded => Some("Every reader must handle it or pass over it."),
        ChangeKind::DefaultChanged => Some("A message without the field now reads differently."),
        ChangeKind::Annotated => Some("The bytes are the same, but generated code gets another type."),
        _ => None,
    }
}

pub(super) fn steps(change: &Change) -> Steps {
    use ChangeKind::*;
    let it = if change.path.is_root() { "the message".to_owned() } else { format!("`{}`", change.path) };
    let event = change.event.as_ref().map_or("the event type".to_owned(), |event| format!("`{event}`"));
    let successor = change.replacement.as_ref().map_or("a new field".to_owned(), |path| format!("`{path}`"));
    let drained = "once the last such message has left the log";
    let (expand, migrate, contract) = match change.kind {
        EventRemoved => (
            format!("Keep sending {event}, and deprecate it."),
            "Move each reader to its successor.".into(),
            format!("Remove {event} when its deprecation is safe."),
        ),
        Removed => (
            format!("Keep writing {it}, and deprecate it."),
            format!("Have each group stop reading {it}."),
            format!("Remove {it} when its deprecation is safe."),
        ),
        NewlyRequired => (
            format!("Leave {it} optional, and write it in every message."),
            "Track the messages that lack it with `deprecate --require`.".into(),
            format!("Require it {drained}."),
        ),
        AddedWithoutDefault => (
            format!("Give {it} a default, and write it in every message."),
            "Track the messages that lack it with `deprecate --require`.".into(),
            format!("Drop the default {drained}."),
        ),
        SymbolAdded => (
            format!("Give the readers of {it} the new symbols, or a way to take one that they lack."),
            "Wait until every reader has deployed that.".into(),
            "Start writing the new symbols.".into(),
        ),
        SymbolRemoved | Stricter => (
            format!("Leave the schema of {it} as it is, and write only values that the new one allows."),
            "Let readers pass the messages that hold other values.".into(),
            format!("Change the schema {drained}."),
        ),
        NumberReused | NumberChanged | NumberFreed => (
            "Leave every number with its owner, and give anything new a number that was never used.".into(),
            "Deprecate what is to go, and move its readers.".into(),
            "When it goes, list its number under `reserved`, for good.".into(),
        ),
        TypeRenamed => (
            "Keep the old name, and give readers a schema with the new name and the old one as an alias.".into(),
            "Wait until every reader has deployed that.".into(),
            "Rename the type in the producer, and keep the alias.".into(),
        ),
        Conflict => (
            format!("Choose another name than {it}, or allow the type that the topic holds as well."),
            "Have its producers write the declared type.".into(),
            format!("Disallow the other type {drained}."),
        ),
        _ if change.path.is_root() => (
            "Send the new form as a new version or event type, beside the old one.".into(),
            "Move each reader to it.".into(),
            "Stop sending the old one when its deprecation is safe.".into(),
        ),
        _ => (
            format!("Leave {it} as it is, write {successor} beside it, and deprecate {it} with that replacement."),
            format!("Have each group read the replacement, and fall back to {it}."),
            format!("Remove {it} when its deprecation is safe."),
        ),
    };
    Steps { expand, migrate, contract }
}

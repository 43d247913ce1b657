//! Keeps the rules of `docs/architecture.md` true.

use std::path::{Path, PathBuf};

/// A folder may import those of a lower number, and `config`.
const LAYERS: [(&str, u8); 11] = [
    ("domain", 0),
    ("decode", 1),
    ("kafka", 1),
    ("registry", 1),
    ("store", 1),
    ("notify", 1),
    ("app", 2),
    ("api", 3),
    ("web", 4),
    ("demo", 5),
    ("cli", 6),
];

fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    entries.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

/// The files of `folder` whose code, tests aside, holds `text`.
fn mentions(folder: &str, text: &str) -> Vec<PathBuf> {
    let holds = |file: &PathBuf| {
        let source = std::fs::read_to_string(file).unwrap_or_default();
        source.split("#[cfg(test)]\nmod tests {").next().is_some_and(|code| code.contains(text))
    };
    let all = files(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(folder));
    assert!(!all.is_empty(), "src/{folder} is missing");
    all.into_iter().filter(|file| !file.to_string_lossy().ends_with("tests.rs")).filter(holds).collect()
}

#[test]
fn imports_point_one_way() {
    for (folder, layer) in LAYERS {
        for (other, _) in LAYERS.iter().filter(|(other, other_layer)| *other != folder && *other_layer >= layer) {
            assert_eq!(mentions(folder, &format!("crate::{other}::")), [] as [PathBuf; 0], "{folder} imports {other}");
        }
    }
}

#[test]
fn each_library_stays_in_its_folder() {
    for (library, home) in [("rdkafka::", "kafka"), ("diesel::", "store"), ("lettre::", "notify")] {
        for (folder, _) in LAYERS.iter().filter(|(folder, _)| *folder != home) {
            assert_eq!(mentions(folder, library), [] as [PathBuf; 0], "{library} outside {home}");
        }
    }
}

#[test]
fn the_domain_has_no_io_and_no_clock() {
    for forbidden in ["std::fs", "std::env", "Utc::now", "Instant::now", "SystemTime"] {
        assert_eq!(mentions("domain", forbidden), [] as [PathBuf; 0], "{forbidden}");
    }
}

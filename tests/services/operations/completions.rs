use std::process::Command;

use crate::support::{Output, lastreader};

#[test]
fn bash_completes_a_flag() {
    let script = Output::of(&mut lastreader("completions bash")).succeeds().stdout;
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("script"), script).unwrap();
    let complete = "source ./script; COMP_WORDS=(lastreader deprecate --replac) COMP_CWORD=2; \
        _lastreader lastreader --replac deprecate; echo \"${COMPREPLY[@]}\"";
    let output = Output::of(Command::new("bash").args(["-c", complete]).current_dir(&folder));
    assert_eq!(output.succeeds().stdout, "--replacement\n");
}

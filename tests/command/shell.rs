use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::Value;

pub struct Done {
    pub status: i32,
    pub out: String,
    pub err: String,
}

impl Done {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out)
            .unwrap_or_else(|why| panic!("{why}: {}{}", self.out, self.err))
    }

    /// Asserts that these come in order, in the output and then the errors.
    #[track_caller]
    pub fn shows(&self, status: i32, pieces: &[&str]) {
        let all = format!("{}{}", self.out, self.err);
        let mut rest = all.as_str();
        for piece in pieces {
            rest = rest.split_once(piece).unwrap_or_else(|| panic!("no {piece:?} in\n{all}")).1;
        }
        assert_eq!(self.status, status, "{all}");
    }
}

pub fn command(folder: &Path, arguments: &[impl AsRef<std::ffi::OsStr>]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_handsel"));
    command.args(arguments).current_dir(folder).env_remove("CLICOLOR_FORCE");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

pub fn finish(mut command: Command, input: &str) -> Done {
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Done {
        status: output.status.code().unwrap(),
        out: text(output.stdout),
        err: text(output.stderr),
    }
}

pub fn handsel_in(folder: &Path, line: &str) -> Done {
    finish(command(folder, &shlex::split(line).unwrap()), "")
}

pub fn handsel(line: &str) -> Done {
    handsel_in(Path::new(env!("CARGO_MANIFEST_DIR")), line)
}

pub fn folder(files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    folder
}

//! The executable that the nodes run.

use std::fmt::{self, Display};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::error::Context;
use crate::error::{Error, ErrorKind, Result};

/// The remedy for a binary that cannot start on the nodes.
pub(super) const STATIC_BUILD_HINT: &str = "build a static binary for the nodes, as in \
    `RUSTFLAGS='-C target-feature=+crt-static' cargo build --release --target \
    x86_64-unknown-linux-gnu`, and pass it with `--task-binary`";

pub(crate) struct TaskBinary {
    pub(super) path: PathBuf,
    /// `None` unless the file is 64-bit little-endian ELF, which is what Hadoop's nodes run.
    pub(super) elf: Option<ElfHeader>,
}

pub(super) struct ElfHeader {
    /// The `e_machine` field.
    machine: u16,
    /// Whether the binary needs the node's dynamic loader and C library.
    pub(super) is_dynamic: bool,
}

impl TaskBinary {
    /// Reads the header of `path`, or else of the current executable.
    pub(super) fn inspect(path: Option<&Path>) -> Result<Self> {
        let path = match path {
            Some(path) => path.into(),
            None => std::env::current_exe().context("cannot find the current executable")?,
        };
        let mut prefix = Vec::new();
        let read = File::open(&path).and_then(|file| file.take(64 << 10).read_to_end(&mut prefix));
        read.map_err(|cause| {
            let context = format!("cannot read the task binary {}", path.display());
            Error::with_source(ErrorKind::Usage, context, cause)
        })?;
        let elf = ElfHeader::parse(&prefix);
        Ok(Self { path, elf })
    }
}

impl ElfHeader {
    fn parse(prefix: &[u8]) -> Option<Self> {
        const PT_INTERP: u64 = 3;
        let read_field = |offset: u64, length: usize| {
            let mut bytes = [0; 8];
            bytes[..length].copy_from_slice(prefix.get(offset as usize..)?.get(..length)?);
            Some(u64::from_le_bytes(bytes))
        };
        prefix.strip_prefix(b"\x7fELF\x02\x01")?;
        let table_offset = read_field(32, 8)?;
        let entry_size = read_field(54, 2)?;
        let mut segment_types = (0..read_field(56, 2)?)
            .map_while(|index| read_field(table_offset.checked_add(index * entry_size)?, 4));
        Some(Self {
            machine: read_field(18, 2)? as u16,
            is_dynamic: segment_types.any(|segment_type| segment_type == PT_INTERP),
        })
    }
}

/// For example, `target/release/job, a static Linux program for x86_64`.
impl Display for TaskBinary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = self.path.display();
        let Some(elf) = &self.elf else {
            return write!(f, "{path}, which is not a 64-bit Linux program");
        };
        let linkage = ["static", "dynamically linked"][usize::from(elf.is_dynamic)];
        let architecture = match elf.machine {
            21 => "ppc64le",
            62 => "x86_64",
            183 => "aarch64",
            243 => "riscv64",
            _ => "an unknown architecture",
        };
        write!(f, "{path}, a {linkage} Linux program for {architecture}")
    }
}

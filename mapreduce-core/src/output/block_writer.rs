//! Divides the ordered sequence of rows into blocks, each for one file.
//! A route is a named output: `emit_to(route, ..)` writes rows to the subdirectory for `route`.
//!
//! Every block ends at a byte count of that sequence, never at the end of a chunk, so compressed
//! files do not depend on the number of threads or tasks.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::chunk::Chunk;
use super::compress::Compressor;
use super::files::{FileId, Files};
use super::options::WriteOptions;
use super::route::RouteDirectories;
use crate::error::{Error, ErrorKind, Result};
use crate::format::file_format::FileFormat;
use crate::format::ser::UTF_8_BOM;
use crate::format::ser::columns::Columns;

const COMPRESSED_BLOCK_BYTES: usize = 512 << 10;
/// Buffering uncompressed rows only saves system calls, so a slice of this size or more bypasses it.
const UNCOMPRESSED_BLOCK_BYTES: usize = 32 << 10;
/// The limit for the incomplete blocks of all routes together.
const MAX_BUFFERED_BYTES: usize = 4 << 20;

/// The index in [`BlockWriter::routes`] of the rows that have no route.
const UNROUTED: usize = 0;

/// A route, or `None` for the unrouted rows; its directory; and the header of its files.
pub(crate) type RouteInfo = (Option<String>, String, Vec<u8>);

/// Files in order of creation, each with its columns if the format has fixed columns.
type FileColumns = Vec<(FileId, Option<Arc<Columns>>)>;

pub(super) struct BlockWriter {
    files: Arc<Mutex<Files>>,
    compressor: Option<Arc<Compressor>>,
    file_format: &'static dyn FileFormat,
    writes_bom: bool,
    /// Whether all partitions go to one stream, under one header.
    is_single_file: bool,
    /// For each partition, whether its unrouted file has been started.
    is_part_started: Vec<bool>,
    /// Temporary files of rows, to be converted to Parquet at the end. `None` for a text format.
    spooled_files: Option<FileColumns>,
    routes: Vec<RouteState>,
    route_indices: HashMap<Box<str>, usize>,
    directories: RouteDirectories,
    /// The indices of the routes that may have an incomplete block.
    dirty_routes: Vec<usize>,
    /// The total length of the incomplete blocks.
    buffered_bytes: usize,
    /// The partition of the last chunk.
    current_part: usize,
}

#[derive(Default)]
struct RouteState {
    directory: Option<Arc<str>>,
    /// The partition that is being written; `None` before the first.
    part: Option<usize>,
    /// The columns of all files of this route.
    columns: Option<Arc<Columns>>,
    block: Vec<u8>,
    /// Whether the route is in [`BlockWriter::dirty_routes`].
    is_dirty: bool,
}

impl RouteState {
    fn file_id(&self) -> FileId {
        FileId {
            route_directory: self.directory.clone(),
            part: self.part.unwrap_or_default(),
        }
    }
}

impl BlockWriter {
    pub(super) fn new(
        files: Arc<Mutex<Files>>,
        compressor: Option<Arc<Compressor>>,
        options: &WriteOptions,
        part_count: usize,
    ) -> Result<Self> {
        let is_single_file = files.lock().is_stream();
        Ok(Self {
            files,
            compressor,
            file_format: options.format.load()?,
            writes_bom: options.bom,
            is_single_file,
            is_part_started: vec![false; if is_single_file { 1 } else { part_count }],
            spooled_files: (!options.format.is_text()).then(Vec::new),
            routes: vec![RouteState::default()],
            route_indices: HashMap::new(),
            directories: RouteDirectories::default(),
            dirty_routes: Vec::new(),
            buffered_bytes: 0,
            current_part: 0,
        })
    }

    pub(super) fn write_chunk(&mut self, chunk: &Chunk) -> Result<()> {
        let part = if self.is_single_file { 0 } else { chunk.part };
        // The flush gives a partition the same blocks as when a cluster task writes it alone.
        if std::mem::replace(&mut self.current_part, part) != part {
            self.flush_all()?;
        }
        for (route, rows) in chunk.runs() {
            let index = route.map_or(Ok(UNROUTED), |route| self.get_or_create_route(route))?;
            let state = &mut self.routes[index];
            if let Some(columns) = &chunk.columns {
                let expected = state.columns.get_or_insert_with(|| Arc::clone(columns));
                expected.check_same(columns)?;
            }
            if state.part != Some(part) {
                self.check_first_row(rows)?;
                self.start_file(index, part)?;
            }
            self.append(index, rows)?;
        }
        Ok(())
    }

    /// Flushes all blocks, and creates the files of empty partitions. Returns the spooled files.
    ///
    /// The files of empty partitions have `default_columns` if there is no unrouted row.
    pub(super) fn finish(&mut self, default_columns: Option<&Arc<Columns>>) -> Result<FileColumns> {
        self.flush_all()?;
        if self.routes[UNROUTED].part.is_none() {
            self.routes[UNROUTED].columns = default_columns.cloned();
        }
        for part in 0..self.is_part_started.len() {
            if !self.is_part_started[part] {
                self.start_file(UNROUTED, part)?;
                self.flush_block(UNROUTED)?;
            }
        }
        Ok(self.spooled_files.take().unwrap_or_default())
    }

    /// Creates the directory of `route` unless it exists, and returns the directory's name.
    pub(super) fn reserve_route(&mut self, route: &str) -> Result<Arc<str>> {
        let index = self.get_or_create_route(route)?;
        Ok(self.routes[index].directory.clone().unwrap_or_default())
    }

    pub(super) fn list_started_routes(&self) -> Vec<RouteInfo> {
        let mut names = vec![None; self.routes.len()];
        for (name, &index) in &self.route_indices {
            names[index] = Some(name.to_string());
        }
        let routes = names.into_iter().zip(&self.routes);
        let started_routes = routes.filter(|(_, state)| state.part.is_some());
        Vec::from_iter(started_routes.map(|(name, state)| {
            let directory = state.directory.as_deref().unwrap_or_default();
            (name, directory.into(), self.encode_header(state))
        }))
    }

    fn encode_header(&self, route: &RouteState) -> Vec<u8> {
        let Some(columns) = &route.columns else {
            return Vec::new();
        };
        let bom = if self.writes_bom { UTF_8_BOM } else { &[] };
        [bom, &self.file_format.encode_header(columns)].concat()
    }

    fn check_first_row(&self, rows: &[u8]) -> Result<()> {
        self.file_format.check_first_row(rows).map_err(|cause| {
            let row = rows.iter().take(200).take_while(|&&byte| byte != b'\n');
            let row = String::from_utf8_lossy(&rows[..row.count()]);
            let context = format!("cannot write {row:?} as the first row of a file");
            Error::with_source(ErrorKind::Output, context, cause)
        })
    }

    fn get_or_create_route(&mut self, route: &str) -> Result<usize> {
        if let Some(&index) = self.route_indices.get(route) {
            return Ok(index);
        }
        let directory = self.directories.create(route, &self.files.lock())?;
        self.route_indices.insert(route.into(), self.routes.len());
        self.routes.push(RouteState {
            directory: Some(directory),
            ..RouteState::default()
        });
        Ok(self.routes.len() - 1)
    }

    fn start_file(&mut self, index: usize, part: usize) -> Result<()> {
        if !self.routes[index].block.is_empty() {
            self.flush_block(index)?;
        }
        self.routes[index].part = Some(part);
        self.is_part_started[part] |= index == UNROUTED;
        let route = &self.routes[index];
        if let Some(spooled_files) = &mut self.spooled_files {
            spooled_files.push((route.file_id(), route.columns.clone()));
        }
        self.append(index, &self.encode_header(route))
    }

    fn append(&mut self, index: usize, mut bytes: &[u8]) -> Result<()> {
        let block_bytes = match self.compressor {
            Some(_) => COMPRESSED_BLOCK_BYTES,
            None if bytes.len() < UNCOMPRESSED_BLOCK_BYTES => UNCOMPRESSED_BLOCK_BYTES,
            None => {
                self.flush_block(index)?;
                return (self.files.lock()).append(&self.routes[index].file_id(), bytes);
            }
        };
        while !bytes.is_empty() {
            let route = &mut self.routes[index];
            if !std::mem::replace(&mut route.is_dirty, true) {
                self.dirty_routes.push(index);
            }
            let byte_count = (bytes.len())
                .min(block_bytes - route.block.len())
                .min(MAX_BUFFERED_BYTES - self.buffered_bytes);
            route.block.extend_from_slice(&bytes[..byte_count]);
            self.buffered_bytes += byte_count;
            if route.block.len() == block_bytes {
                self.flush_block(index)?;
            } else if self.buffered_bytes == MAX_BUFFERED_BYTES {
                self.flush_all()?;
            }
            bytes = &bytes[byte_count..];
        }
        Ok(())
    }

    /// Writes or enqueues the block of the route at `index`, even if it is empty.
    fn flush_block(&mut self, index: usize) -> Result<()> {
        let route = &mut self.routes[index];
        let block = std::mem::take(&mut route.block);
        self.buffered_bytes -= block.len();
        match &self.compressor {
            Some(compressor) => compressor.enqueue(route.file_id(), block),
            None => self.files.lock().append(&route.file_id(), &block)?,
        }
        Ok(())
    }

    fn flush_all(&mut self) -> Result<()> {
        while let Some(index) = self.dirty_routes.pop() {
            self.routes[index].is_dirty = false;
            if !self.routes[index].block.is_empty() {
                self.flush_block(index)?;
            }
        }
        Ok(())
    }
}

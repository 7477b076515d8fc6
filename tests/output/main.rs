//! Job output: formats, codecs, routes and the commit.

mod columns;
mod commit;
mod compression;
mod formats;
mod harness;
mod round_trip;
mod routes;

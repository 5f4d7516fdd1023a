//! Builds the patched kernel in the cache.

mod build;
mod config;
mod deb;
mod debian;
mod series;
mod settings;
mod source;
mod sync;
mod tree;

pub use build::Kernel;
pub use series::SeriesOptions;
pub use source::case;
pub use sync::COSY_DIR;

//! Self-contained HTML pages about a journal or a sweep.

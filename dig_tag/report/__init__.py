"""Reports: self-contained HTML files that use no network. `page` is their shared template."""

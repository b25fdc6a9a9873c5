"""The linear modem: any system's symbols on a single carrier, with a preamble, a header and pilots."""

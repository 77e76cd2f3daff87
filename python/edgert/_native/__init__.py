"""What the extension calls back. It names no other module but `edgert._errors`."""

"""What results become: lines, tables, pictures and videos."""

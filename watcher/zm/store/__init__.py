"""What is kept, behind one Protocol."""

"""Major events, their links to stays, and hotel-and-event packages (thesis, chapter 5)."""

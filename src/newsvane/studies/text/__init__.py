"""What the words of a ticker's day say about its next return: learned lexicons and topics."""

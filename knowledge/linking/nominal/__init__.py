"""Linking for languages that declare their types and overload their methods: Java, C#, Swift and their kin."""

"""What JavaScript, TypeScript and the component formats share."""

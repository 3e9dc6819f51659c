"""The object model: learns rules for objects on a background, and predicts transitions."""

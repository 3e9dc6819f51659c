"""Planning in the object model: towards goals, and towards informative transitions."""

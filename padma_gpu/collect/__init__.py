"""Recording a study in the browser: the server, its page, and the files that it saves."""

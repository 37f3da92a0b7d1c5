"""The pages' HTML and CSS. Each page extends `base.html`, and `parts.html` has their macros."""

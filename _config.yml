title: thesislib
author: the thesislib developers
copyright: "2026"

execute:
  execute_notebooks: "off"

bibtex_bibfiles:
  - chapters/references.bib

parse:
  myst_enable_extensions: [amsmath, colon_fence, deflist, dollarmath]

html:
  use_multitoc_numbering: false

sphinx:
  extra_extensions:
    - sphinx.ext.autodoc
    - sphinx.ext.napoleon
    - sphinx-mathjax-offline
    - thesislib.book.sphinx_links
  recursive_update: true
  config:
    include_patterns: ["chapters/*", "docs/*"]
    numfig: false
    nb_code_prompt_show: Show code
    nb_code_prompt_hide: Hide code
    myst_heading_anchors: 3
    bibtex_reference_style: author_year
    # Dashes stay as typed, since they may start an option.
    smartquotes_action: qe
    # The copy button takes a session's commands, without their prompts and outputs.
    copybutton_prompt_text: '>>> |\.\.\.(?: |$)'
    copybutton_prompt_is_regexp: true
    # Summaries of search results need a server, and the book must work from its folder.
    html_show_search_summary: false
    html_context:
      default_mode: auto
    autodoc_typehints: none
    autodoc_member_order: bysource
    napoleon_custom_sections: [[Attributes, params_style]]
    # Without this, a fitted attribute loses its final underscore.
    strip_signature_backslash: true
    html_theme_options:
      navbar_persistent: []
      use_download_button: true
      show_toc_level: 1

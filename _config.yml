title: thesislib
author: the thesislib developers
copyright: "2026"

repository:
  # The one place for the repository's address, such as https://github.com/OWNER/thesislib.
  # Until it is set, the pages have no buttons for Colab and Binder.
  url: ""
  # Those buttons open the copies that .github/workflows/pages.yml pushes to this branch.
  branch: built-notebooks

launch_buttons:
  notebook_interface: jupyterlab
  binderhub_url: https://mybinder.org
  colab_url: https://colab.research.google.com

# `thesislib reproduce` runs the notebooks, and Jupyter Book only renders them.
execute:
  execute_notebooks: "off"

bibtex_bibfiles:
  - chapters/references.bib

parse:
  myst_enable_extensions: [amsmath, colon_fence, deflist, dollarmath]

html:
  use_multitoc_numbering: false

sphinx:
  recursive_update: true
  config:
    # In place of Jupyter Book's list, whose sphinx_thebe raises a script error on every page.
    extensions:
      - sphinx_togglebutton
      - sphinx_copybutton
      - myst_nb
      - jupyter_book
      - sphinx_comments
      - sphinx_external_toc
      - sphinx_design
      - sphinx_book_theme
      - sphinxcontrib.bibtex
      - sphinx.ext.autodoc
      - sphinx.ext.napoleon
      # Writes .nojekyll, without which GitHub Pages hides the folders that start with an underscore.
      - sphinx.ext.githubpages
      - sphinx-mathjax-offline
      - thesisbook.build.sphinx_api
      - thesisbook.build.sphinx_links
    # thesisbook.build.source_pages writes code/ for each build.
    include_patterns: ["chapters/*", "docs/*", "code/*"]
    numfig: false
    nb_code_prompt_show: Show code
    nb_code_prompt_hide: Hide code
    myst_heading_anchors: 3
    bibtex_reference_style: author_year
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

# IPython runs this as it starts. The first `%%fix` or `%%cuda` then loads the course.
get_ipython().magics_manager.lazy_magics.update(  # noqa: F821
    fix="cuda_pitfalls", cuda="cuda_pitfalls"
)

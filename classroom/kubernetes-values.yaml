# Values for the Zero to JupyterHub Helm chart. See docs/classroom.md.
# UNTRIED: this file has never been applied to a cluster. Replace every word in CAPITALS.

proxy:
  https:
    enabled: true
    hosts: [HUB_HOST_NAME]
    letsencrypt:
      contactEmail: YOUR_EMAIL

hub:
  config:
    # The chart's default authenticator accepts any name with any password.
    JupyterHub:
      authenticator_class: github
    GitHubOAuthenticator:
      client_id: CLIENT_ID
      client_secret: CLIENT_SECRET
      oauth_callback_url: https://HUB_HOST_NAME/hub/oauth_callback
      allowed_users: [LEARNER_1, LEARNER_2]

singleuser:
  # Yours to build, with this project and the chart's version of jupyterhub installed.
  image:
    name: YOUR_IMAGE
    tag: YOUR_TAG
  # Not a postStart hook, which could finish after the learner's first page is asked for.
  cmd:
    - /bin/sh
    - -ec
    - |
      cuda-pitfalls copy "$HOME/cuda-pitfalls"
      cd "$HOME/cuda-pitfalls"
      exec jupyterhub-singleuser "$@"
    - start
  defaultUrl: /lab/tree/00_start_here.ipynb
  extraEnv:
    CUDA_PITFALLS_CLASS: "simulator:7"
    OPENBLAS_NUM_THREADS: "1"
  cpu:
    guarantee: 0.25
    limit: 2
  memory:
    guarantee: 1G
    limit: 3G
  # A volume for each learner, which holds the notebooks and the cache.
  storage:
    capacity: 2Gi
  # For a GPU each: an image with CuPy, `auto` in CUDA_PITFALLS_CLASS, and these lines.
  # extraResource:
  #   limits:
  #     nvidia.com/gpu: "1"

# A cluster on AWS for `ray up cluster.yaml`. docs/nightly.md says what to set up first.
cluster_name: geo-ray
max_workers: 18
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-east-1
  # Terminated, not stopped: a worker's disk may hold post text that Ray spilled.
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

docker:
  image: rayproject/ray:2.61.0-py311-cpu
  container_name: geo-ray
  run_options: ["--ulimit nofile=65536:65536"]

head_node_type: head
available_node_types:
  head:
    # It runs each job's driver, and takes no share of the data.
    resources: {CPU: 0}
    node_config:
      InstanceType: m6i.xlarge
      IamInstanceProfile: {Name: geo-ray-head}
      BlockDeviceMappings: &disk
        - {DeviceName: /dev/sda1, Ebs: {VolumeSize: 200, VolumeType: gp3, Encrypted: true}}
  data:
    min_workers: 0
    max_workers: 16
    resources: {CPU: 16}
    node_config:
      InstanceType: m6i.4xlarge
      IamInstanceProfile: {Name: geo-ray-worker}
      BlockDeviceMappings: *disk
  training:
    min_workers: 0
    max_workers: 2
    resources: {CPU: 8, GPU: 1}
    docker:
      worker_image: rayproject/ray:2.61.0-py311-gpu
    node_config:
      InstanceType: g5.2xlarge
      IamInstanceProfile: {Name: geo-ray-worker}
      BlockDeviceMappings: *disk

# Only the code, so that no archive or working state in this folder is sent along.
file_mounts:
  /home/ray/geo-ray/geo_ray: geo_ray
  /home/ray/geo-ray/jobs: jobs
  /home/ray/geo-ray/pyproject.toml: pyproject.toml
  /home/ray/geo-ray/README.md: README.md
  # From `ray get-auth-token --generate`.
  /home/ray/.ray/auth_token: ~/.ray/auth_token
cluster_synced_files: []
rsync_exclude: ["**/__pycache__"]

setup_commands:
  - pip install '/home/ray/geo-ray[ja]'
  # Indexes the gazetteer and compiles the loops now, rather than in a job.
  - python -c "import geo_ray; geo_ray.load().locate([{'user_id':'1', 'user_location':'Leeds'}])"

# The dashboard and the job server listen on the head's loopback. `ray dashboard cluster.yaml` tunnels to them by SSH.
head_start_ray_commands:
  - ray stop
  - >-
    cd /home/ray/geo-ray && ray start --head --port=6379 --object-manager-port=8076
    --dashboard-host=127.0.0.1 --disable-usage-stats --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379 --object-manager-port=8076 --disable-usage-stats

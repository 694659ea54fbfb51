package store

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"gopkg.in/ini.v1"
)

// The client keeps its connections and credentials for as long as AWS's variables stay the same.
var current struct {
	sync.Mutex
	variables []string
	client    *minio.Core
}

func connect() (*minio.Core, error) {
	variables := slices.DeleteFunc(os.Environ(), func(v string) bool { return !strings.HasPrefix(v, "AWS_") })
	current.Lock()
	defer current.Unlock()
	if current.client == nil || !slices.Equal(variables, current.variables) {
		client, err := newClient()
		if err != nil {
			return nil, err
		}
		current.variables, current.client = variables, client
	}
	return current.client, nil
}

func newClient() (*minio.Core, error) {
	profile, err := readProfile()
	if err != nil {
		return nil, err
	}
	region := cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION")) // without one, the bucket is asked
	aws := "https://s3.amazonaws.com"
	if strings.HasPrefix(region, "cn-") {
		aws = "https://s3." + region + ".amazonaws.com.cn"
	}
	endpoint, err := url.Parse(cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), profile["endpoint_url"], aws))
	if err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" || endpoint.Host == "" || endpoint.User != nil || strings.Trim(endpoint.Path, "/") != "" {
		return nil, errors.New("AWS_ENDPOINT_URL or AWS_ENDPOINT_URL_S3 must look like https://host:port, without a user or a path")
	}
	source, err := chooseCredentials(profile, region)
	if err != nil {
		return nil, err
	}
	client, err := minio.NewCore(endpoint.Host, &minio.Options{Creds: credentials.New(source), Secure: endpoint.Scheme == "https", Region: region, MaxRetries: 6})
	if err == nil {
		client.SetS3EnableDualstack(false) // as in AWS's tools; a VPC's endpoint may not serve those names
	}
	return client, err
}

// readProfile returns the settings in AWS's shared files.
func readProfile() (map[string]string, error) {
	home, _ := os.UserHomeDir()
	name, settings := cmp.Or(os.Getenv("AWS_PROFILE"), "default"), map[string]string{}
	for _, path := range []string{
		cmp.Or(os.Getenv("AWS_CONFIG_FILE"), filepath.Join(home, ".aws", "config")),
		cmp.Or(os.Getenv("AWS_SHARED_CREDENTIALS_FILE"), filepath.Join(home, ".aws", "credentials")),
	} {
		text, _ := os.ReadFile(path) // neither need be there
		file, err := ini.Load(text)
		if err != nil { // which quotes the line
			return nil, fmt.Errorf("%s has a line that is neither [profile] nor key = value", path)
		}
		for _, key := range slices.Concat(file.Section(name).Keys(), file.Section("profile "+name).Keys()) {
			settings[key.Name()] = key.Value()
		}
	}
	return settings, nil
}

// chooseCredentials takes the first source that is set up. Unlike minio's chain, it does not
// go on to another identity, or to none, when that one fails.
func chooseCredentials(profile map[string]string, region string) (credentials.Provider, error) {
	const setKeys = "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE"
	id, secret, name := os.Getenv("AWS_ACCESS_KEY_ID"), os.Getenv("AWS_SECRET_ACCESS_KEY"), os.Getenv("AWS_PROFILE")
	// No proxy is asked for a machine's own role, and off AWS nothing answers.
	nearby := &http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{DialContext: (&net.Dialer{Timeout: time.Second}).DialContext}}
	switch {
	case id != "" && secret != "":
		return &credentials.EnvAWS{}, nil
	case id != "" || secret != "":
		return nil, errors.New("set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or neither")
	case profile["role_arn"] != "":
		return nil, errors.New("a profile with role_arn is not supported; set the variables that `aws configure export-credentials --format env` prints")
	case cmp.Or(profile["aws_access_key_id"], profile["credential_process"], profile["sso_role_name"]) != "":
		return explained{&credentials.FileAWSCredentials{}, "the AWS profile gave no credentials"}, nil
	case os.Getenv("AWS_WEB_IDENTITY_TOKEN_FILE") != "":
		sts := cmp.Or(os.Getenv("AWS_ENDPOINT_URL_STS"), os.Getenv("AWS_ENDPOINT_URL"))
		return explained{&credentials.IAM{Region: region, Endpoint: sts}, "AWS_WEB_IDENTITY_TOKEN_FILE and AWS_ROLE_ARN gave no credentials"}, nil
	case name != "" && len(profile) == 0:
		return nil, fmt.Errorf("AWS's shared files have no profile %q; check AWS_PROFILE", name)
	case cmp.Or(os.Getenv("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"), os.Getenv("AWS_CONTAINER_CREDENTIALS_FULL_URI")) != "":
		return explained{&credentials.IAM{Client: nearby}, "the container's role gave no credentials"}, nil
	case strings.EqualFold(os.Getenv("AWS_EC2_METADATA_DISABLED"), "true"):
		return nil, errors.New("there are no AWS credentials; " + setKeys)
	}
	return explained{&credentials.IAM{Client: nearby}, "there are no AWS credentials; " + setKeys + ", or give the instance a role"}, nil
}

// An explained is a source of credentials whose failure says which it is.
type explained struct {
	credentials.Provider
	failure string
}

func (e explained) RetrieveWithCredContext(cc *credentials.CredContext) (credentials.Value, error) {
	value, err := e.Provider.RetrieveWithCredContext(cc)
	if err != nil {
		err = fmt.Errorf("%s (%s)", e.failure, err.Error())
	}
	return value, err
}

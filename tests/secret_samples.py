"""Model-written samples of secrets in tool output, and of harmless text that resembles them.

Each line of a sample set is one sample. `⏎`, `⇥` and `␛` stand for a newline, a tab and an escape
character. `«a32»` is replaced by 32 random characters of the alphabet `a`, so that no realistic
key is in this file, and `«=text»` marks a literal password.
"""

import random
import re
import string
import uuid
from typing import NamedTuple

ALPHABETS = {
    "a": string.ascii_letters + string.digits,
    "b": string.ascii_letters + string.digits + "+/",
    "u": string.ascii_letters + string.digits + "-_",
    "h": "0123456789abcdef",
    "l": string.ascii_lowercase + string.digits,
    "c": string.ascii_uppercase + "234567",
    "d": string.digits,
    "p": string.ascii_letters + string.digits * 2 + "!@#%^*-_+",
}
CONTROL_CHARACTERS = str.maketrans({"⏎": "\n", "⇥": "\t", "␛": "\x1b"})


class Sample(NamedTuple):
    template: str
    text: str
    values: list[str]


def expand_template(template, seed=0):
    rng, values = random.Random(f"{seed}{template}"), []

    def generate_value(match):
        kind, argument = match[1], match[2]
        if kind == "=":
            value = argument
        elif kind == "w":
            word = rng.choice(["Summer", "Falcon", "dragon", "Welcome", "monkey"])
            value = f"{word}{rng.randint(100, 2030)}{rng.choice(['', '!'])}"
        elif kind == "g":
            value = str(uuid.UUID(int=rng.getrandbits(128), version=4))
        else:
            value = "".join(rng.choices(ALPHABETS[kind], k=int(argument)))
        values.append(value)
        return value

    text = re.sub(r"«(.)(.*?)»", generate_value, template.translate(CONTROL_CHARACTERS))
    return Sample(template, text, values)


def expand_templates(sample_sets, seed=0):
    lines = (line for templates in sample_sets for line in templates.strip("\n").split("\n"))
    return [expand_template(line, seed) for line in lines]


def find_leaked_values(sample, redacted_text):
    """Return the values of `sample` of which six consecutive characters remain."""
    remainder = re.sub(r"\[REDACTED:[0-9a-f]+\]", "\0", redacted_text)
    context = sample.text
    for value in sample.values:
        context = context.replace(value, "\0")
    return [
        value
        for value in sample.values
        if any(
            value[index : index + 6] in remainder and value[index : index + 6] not in context
            for index in range(max(len(value) - 5, 1))
        )
    ]


DEVELOPMENT_SECRETS = r"""
key sk-«a36».
line⏎sk-proj-«u60»
_ghp_«a36»_
token = wrap(ghp_«a36»)
xoxb-«d12»-«a24»
AIza«u35»
eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.«u43»
AKIA«c16»
␛[32mghp_«a36»␛[0m
hvs.«u60»
dapi«h32»
shpat_«h32»
SG.«u22».«u43»
https://api.telegram.org/bot«d10»:AA«u33»/getMe
«a14».atlasv1.«a60»
«h32»-us14
acme_live_«a32»
AGE-SECRET-KEY-1«c58»
https://hooks.slack.com/services/T0«c8»/B0«c8»/«a24»
https://discord.com/api/webhooks/1234567890/«u68»
-----BEGIN RSA PRIVATE KEY-----⏎«b64»⏎«b64»⏎«b10»==⏎-----END RSA PRIVATE KEY-----
1→-----BEGIN RSA PRIVATE KEY-----⏎2→«b64»⏎3→«b64»
     1⇥-----BEGIN PRIVATE KEY-----⏎     2⇥«b64»⏎     3⇥«b12»⏎     4⇥-----END PRIVATE KEY-----
------BEGIN EC PRIVATE KEY-----⏎-«b64»⏎-«b12»⏎------END EC PRIVATE KEY-----
+-----BEGIN EC PRIVATE KEY-----⏎+«b64»⏎+«b12»⏎+-----END EC PRIVATE KEY-----
k.pem:1:-----BEGIN PRIVATE KEY-----⏎k.pem-2-«b64»⏎k.pem-3-«b64»
-----BEGIN RSA PRIVATE KEY-----⏎Proc-Type: 4,ENCRYPTED⏎DEK-Info: AES-128-CBC,0A⏎⏎«b64»⏎«b64»
k = "-----BEGIN PRIVATE KEY-----\n" +⏎  "«b64»\n" +⏎  "«b64»\n" +⏎  "-----END PRIVATE KEY-----"
{"private_key": "-----BEGIN PRIVATE KEY-----\n«b64»\n«b64»\n-----END PRIVATE KEY-----\n"}
Private-Lines: 2⏎«b64»⏎«b64»⏎Private-MAC: 0
DB_PASS=«w»
DB_PASSWORD=«a10»
MYSQL_PWD=«p14»
PGPASSWORD=«w» psql -h db
POSTGRES_PASSWORD=«=swordfish»
SECRET_KEY_BASE=«h128»
ENCRYPTION_KEY=«b43»=
API_KEY_PROD=«a32»
MAILGUN_KEY=«h32»
HEROKU_API_KEY=«g»
JWT_SECRET=«=supersecretvalue»
DEBUG_TOKEN="«=dev-admin-»«d5»"
export AWS_SECRET_ACCESS_KEY=«b40»
declare -x SMTP_PASS="«p16»"
ADMIN_PASSWORD=«=$tr0ng&Pa,ss;9»
DB_PASSWORD='«=$ummer"2024»'
GPG_PASSPHRASE="«=correct horse battery staple»"
DB_PASSWORD=${DB_PASSWORD:-«w»}
ENV DB_PASSWORD «w»
    12→DB_PASS=«w»
config/.env:3:REDIS_PASSWORD=«p12»
+  password: «w»
DB_␛[01;31m␛[KPASSWORD␛[m␛[K=«w»
␛[34;1m"password"␛[0m␛[1;39m: ␛[0m␛[0;32m"«w»"␛[0m
db:⏎  password: «=swordfish»⏎  port: 1
apiKey: "«a36»"
password: >-⏎  «p20»
client_secret = "«u40»"
spring.datasource.password=«p12»
[pypi]⏎username = me⏎password = «p16»
<password>«w»</password>
<add key="ApiKey" value="«h32»" />
<key>Password</key>⏎<string>«w»</string>
variable "db_password" {⏎  type = string⏎  default = "«w»"⏎}
- name: DB_PASS⏎  value: «w»
  14→- name: API_TOKEN⏎  15→  value: "«a30»"
{"name": "DB_PASS", "value": "«w»"}
{"Name": "/prod/db/password", "Type": "SecureString", "Value": "«p14»"}
client-key-data: LS0tLS1CRUdJTiBSU0EgUFJJVkFURSBLRVktLS0tLQo«b200»
tls.key: LS0tLS1CRUdJTiBQUklWQVRFIEtFWS0tLS0tCk1J«b200»
{"auths": {"ghcr.io": {"auth": "«b38»=="}}}
//registry.npmjs.org/:_authToken=«g»
machine api.host.com login me password «p12»
machine h⏎  login me⏎  password «w»
db.internal:5432:app:admin:«p12»
requirepass «w»
PrivateKey = «b43»=
os.environ["X_API_KEY"] = "«a32»"
API_KEY: str = "«a32»"
const API_KEY: &str = "«h32»";
var dbPassword string = "«w»"
token := "«a40»"
secret = []byte("«a32»")
'password' => '«p12»',
define('DB_PASSWORD', '«w»');
ds.setPassword("«w»");
os.getenv("DB_PASSWORD", "«w»")
const key = process.env.API_KEY || '«a32»';
API_KEYS = ["«a32»", "«a32»"]
requests.get(url, auth=("admin", "«w»"))
DriverManager.getConnection(url, "root", "«w»");
jwt.sign({id: 1}, '«p20»')
connect(host="db", password="«p12»", port=1)
tool --api-key «a36»
tool --password «w» --verbose
tool --password «=swordfish» --verbose
["psql", "--password", "«w»"]
mysql -u root -p«w» app
mysql -h db \⏎  -u root \⏎  -p«w» app
curl -u admin:«p12» https://host
sshpass -p '«w»' ssh host
docker login -u me -p «p14» ghcr.io
echo "«w»" | sudo -S ls
redis-cli -h cache -a «a20» ping
sqlcmd -S db -U sa -P '«w»'
openssl pkcs12 -passin pass:«w»
keytool -storepass «w» -list
aws configure set aws_secret_access_key «b40»
gh secret set DEPLOY --body "«a30»"
ConvertTo-SecureString "«w»" -AsPlainText
NEO4J_AUTH=neo4j/«w»
postgres://app:«a36»@db/main
postgres://app:«=ab/cd%40ef12»@db/main
redis://:«=p@ss12word»@cache:6379/0
https://«h32»@o1.ingest.sentry.io/1
app:«w»@tcp(db:3306)/app
Server=db;Uid=sa;Pwd=«p12»;Encrypt=yes
AccountName=a;AccountKey=«b86»==;EndpointSuffix=core.windows.net
jdbc:mysql://db/app?user=a&password=«w»&ssl=true
https://b.s3.amazonaws.com/k?X-Amz-Expires=60&X-Amz-Signature=«h64»
https://a.blob.core.windows.net/c?sv=2022&sig=«a40»%3D
curl -H 'Authorization: Bearer «a36»'
> Authorization: Basic «b22»==
X-Api-Key: «h32»
Cookie: theme=dark; sessionid=«l32»; csrftoken=«a32»
Set-Cookie: JSESSIONID=«h32»; Path=/; HttpOnly
.host.com⇥TRUE⇥/⇥TRUE⇥0⇥sid⇥«a32»
CREATE USER app WITH PASSWORD '«w»';
CREATE USER 'a'@'%' IDENTIFIED BY '«p12»';
The admin password is «w».
**Password:** `«p14»`
| password | «w» |
"""

DEVELOPMENT_LOOKALIKES = r"""
token = oauth2.StaticTokenSource(config)
api_key = os.environ['OPENAI_API_KEY']
password: ${DB_PASSWORD}
DB_PASSWORD=$POSTGRES_PASSWORD
token: ${{ secrets.GITHUB_TOKEN }}
task-1234567890abcdefghijklmnop
commit «h40»
max_tokens: 1234567890123456789
https://example.com:8080/a@b
if line == "-----BEGIN RSA PRIVATE KEY-----": found = True
GOOGLE_APPLICATION_CREDENTIALS=/home/me/keys/project-123456.json
existingSecret: postgres-credentials-v2
secretName: tls-cert-2024
hashed_password = bcrypt_sha256_hash
password = request.form.password1
Authorization: Bearer YOUR_ACCESS_TOKEN
OPENAI_API_KEY=sk-xxxxxxxxxxxxxxxxxxxxxxxx
api_key: <your-api-key>
password: ********
PWD=/home/me/project2
--- PASS: TestParse2024 (0.00s)
def login(user: str, password: str) -> None:
password: Optional[str] = None
{"password": 12345678, "token": null}
{"password": "Password is required"}
["password=", 12345678, "x"]
"next_page_token": "«a40»"
cache_key = "«h32»"
"key": "«g»"
token_id: «g»
public_key = "«b43»="
password_hash = "$2b$12$«a53»"
postgres://user:password@localhost/db
postgres://app:${PASSWORD}@db/main
docker run -u 1000:1000 -p 8080:80 app
mysql -u root -p app
mkdir -p build2024
"jsonwebtoken": "^9.0.2"
tokenizer = "cl100k_base"
{"type": "reasoning", "encrypted_content": "«b200»"}
Use --password to set the password for login.
certificate-authority-data: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0t«b80»
Set-Cookie: theme=dark; Path=/; Max-Age=31536000
SSH_AUTH_SOCK=/tmp/ssh-«a12»/agent.1
https://[REDACTED:«h12»]@github.com password=[REDACTED:«h64»] token: "[REDACTED:«h16»]"
"""

# Each validation set was written unseen, scored once, and then used to correct the rules. To
# estimate recall on new input, write a new set.
FIRST_VALIDATION_SECRETS = r"""
            "Env": [⏎                "PATH=/usr/bin",⏎                "MARIADB_ROOT_PASSWORD=«p16»",
    Environment:⏎      RABBITMQ_DEFAULT_PASS:  «w»⏎      TZ:  UTC
Environment="GRAFANA_ADMIN_PW=«a14»"
$env:AZURE_CLIENT_SECRET = "«u34»"
set SONAR_LOGIN=«h40»
environ({'HOME': '/root', 'COHERE_KEY': '«a40»', 'LANG': 'C'})
APP_KEY=base64:«b43»=
RAILS_MASTER_KEY=«h32»
SECRET_KEY = 'django-insecure-«p50»'
define( 'NONCE_SALT', '«p64»' );
[default]⏎aws_access_key_id = ASIA«c16»⏎aws_session_token = «b300»
"SecretAccessKey": "«b40»",
"SecretString": "{\"username\":\"svc\",\"password\":\"«p20»\"}",
{"keyName": "key1", "permissions": "FULL", "value": "«b86»=="}
Endpoint=sb://ns.servicebus.windows.net/;SharedAccessKeyName=Root;SharedAccessKey=«b43»=
<add name="Main" connectionString="Data Source=.;User ID=web;Password=«w»" />
<Resource name="jdbc/db" username="tomcat" password="«a12»" maxTotal="8"/>
<property name="hibernate.connection.password">«w»</property>
<server><id>nexus</id><username>ci</username><password>«p18»</password></server>
signingConfigs { release { storePassword "«w»"; keyAlias "up" } }
private static final String CLIENT_SECRET = "«u32»";
val apiToken: String = "«l40»"
#define WIFI_PASS "«w»"
const char* mqtt_password = "«a12»";
config :app, Repo, username: "pg", password: "«p12»", pool_size: 10
ActionMailer::Base.smtp_settings = { :user_name => "bot", :password => "«l16»" }
$conn = new mysqli("localhost", "web", "«w»", "shop");
client = Client(account_sid, "«h32»")
smtp.login("bot@corp.io", "«l16»")
req.Header.Set("X-Auth-Token", "«a48»")
headers: { Authorization: `Bearer «u52»` },
await page.fill('#password', '«w»');
openai.api_key="«a51»"
  + master_password = "«p16»" -> null
ansible_become_pass: «w»
  bind_password: '«p14»' # rotate yearly
oauth_token: gho_«a36»
users:⏎- name: ci⏎  user:⏎    token: «l6».«l16»
data:⏎  username: YWRtaW4=⏎  password: «b14»==
stringData:⏎  redis-url: rediss://default:«a32»@eu1.cache.io:6379
[registry]⏎token = "cio«a32»"
_auth=«b26»==
npmAuthToken: «g»
psk="«w»"
[client]⏎user=backup⏎password=«=marmalade»
url = https://oauth2:«u26»@gitlab.corp.io/team/app.git
mongodb+srv://svc:«=Xy7%23k%2Fq9»@c0.ab1cd.mongodb.net/?retryWrites=true
amqp://worker:«w»@mq:5672//
export https_proxy=http://jdoe:«w»@proxy.corp:3128
host=db port=5432 user=app password=«p12» sslmode=require
sasl.jaas.config=org.apache.kafka.PlainLoginModule required username="k" password="«b40»";
app  812  0.3  java -Djavax.net.ssl.keyStorePassword=«w» -jar app.jar
helm install db bitnami/postgresql --set auth.postgresPassword=«a16»
kubectl create secret generic db --from-literal=password='«p14»'
kubeadm join 10.0.0.1:6443 --token «l6».«l16» --v=2
az login --service-principal -u app -p «u34» --tenant corp
wget --http-user=me --http-password=«w» https://files.corp.io/a.zip
mysqldump -h db -uroot -p'«p12»' shop > shop.sql
smbclient //nas/share -U 'jdoe%«w»'
twine upload -u __token__ -p «u60» dist/*
vault kv put secret/app db_password=«w»
net user backup «w» /add
curl -d 'grant_type=password&username=me&password=«a12»' https://id.corp.io/token
curl --header "PRIVATE-TOKEN: «u20»" https://gitlab.corp.io/api/v4/projects
< set-cookie: connect.sid=s%3A«u32».«a43»; Path=/; HttpOnly
Ocp-Apim-Subscription-Key: «h32»
10.0.0.4 - - "GET /v1/weather?q=Oslo&appid=«h32» HTTP/1.1" 200
Location: https://app.corp.io/cb#access_token=«u64»&expires_in=3600
https://d1.cloudfront.net/v.mp4?Expires=1700000000&Signature=«u120»&Key-Pair-Id=K2
{"access_token":"«u48»","token_type":"Bearer","refresh_token":"«h64»"}
ALTER ROLE reporting ENCRYPTED PASSWORD '«p14»';
INSERT INTO users (name, password) VALUES ('admin', '«w»');
Unseal Key 1: «b44»
Initial Root Token: s.«a24»
[Note] A temporary password is generated for root@localhost: «p12»
Using generated security password: «g»
␛[1mPassword␛[0m: ␛[33m«a20»␛[0m
time=12:00:01 level=debug msg="connecting" user=etl passwd=«w» db=dwh
Here's my Mistral API key: «a32» can you put it in the env file?
src/settings.py-41-EMAIL_HOST_PASSWORD = "«l16»"
-    "webhookSecret": "«h40»",⏎+    "webhookSecret": process.env.HOOK,
  88→    secret_key: «u43»
-----BEGIN OPENSSH PRIVATE KEY-----⏎«b70»⏎«b70»⏎«b22»==⏎-----END OPENSSH PRIVATE KEY-----
  tls.key: |⏎    -----BEGIN PRIVATE KEY-----⏎    «b64»⏎    «b30»⏎    -----END PRIVATE KEY-----
found dop_v1_«h64» in history
using glpat-«u20» for the mirror
M«a23».G«u5».«u38»
DEPLOYER_PRIVATE_KEY=0x«h64»
"""

FIRST_VALIDATION_LOOKALIKES = r"""
POSTGRES_PASSWORD_FILE=/run/secrets/db_password
ssl_certificate_key /etc/letsencrypt/live/app2.corp.io/privkey.pem;
secretKeyRef:⏎  name: app-secrets-7f9c6b⏎  key: db-password
imagePullSecrets:⏎  - name: regcred-eu1
token_endpoint: https://login.corp.io/oauth2/v2.0/token
password = var.db_master_password
password: "{{ vault_mysql_root_password }}"
spring.datasource.password=${SPRING_DB_PASS}
const accessToken = response.data.access_token;
self.api_key = api_key or settings.OPENAI_KEY_V2
secret = base64.b32encode(os.urandom(20))
passwordEncoder = new BCryptPasswordEncoder(12);
password = models.CharField(max_length=128)
<input type="password" name="password" autocomplete="current-password">
"forgotPassword": "Mot de passe oublié ?",
PASSWORD_MIN_LENGTH=12
ACCESS_TOKEN_EXPIRE_MINUTES=10080
PasswordAuthentication no
kms_key_id = "arn:aws:kms:eu-west-1:123456789012:key/«g»"
ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI«b43» me@laptop
"integrity": "sha512-«b86»=="
Idempotency-Key: «g»
"NextToken": "«b80»"
STRIPE_PUBLISHABLE_KEY=pk_live_«a24»
ANTHROPIC_API_KEY=sk-ant-api03-...
export GITHUB_TOKEN=$(gh auth token)
API_KEY=your_api_key_here
FATAL: password authentication failed for user "app2"
Tests: pass=128 fail=0 skip=3
eos_token = "<|im_end|>"
ok  ⇥corp.io/app/internal/auth⇥0.412s
passport: "AB1234567"
{"Key": "exports/2024/05/«g».parquet", "Size": 1024}
git clone git@github.com:corp/token-service2.git
credentials: 'same-origin'
TOKEN_ADDRESS=0x«h40»
"""

SECOND_VALIDATION_SECRETS = r"""
=== app-prod Config Vars⏎CLOUDINARY_URL:  cloudinary://123456789012345:«u27»@demo⏎LANG:  en_US.UTF-8
NEXTAUTH_SECRET="«b43»="
MINIO_ROOT_PASSWORD: «l12»
    - KEYCLOAK_ADMIN_PASSWORD=«w»
TF_VAR_db_password=«p18» terraform apply
ARG NPM_TOKEN=«a36»
#7 [3/5] RUN |1 PIP_PASSWORD=«a18» pip install -r requirements.txt
+ export DD_API_KEY=«h32»
set -gx TOGETHER_API_KEY «h64»
setx OPENWEATHER_KEY "«h32»"
SUPABASE_SERVICE_ROLE=eyJ«u33».eyJ«u90».«u43»
TWILIO_AUTH=«h32»
BASIC_AUTH_USERS=admin:«w»
docker run -e "SA_PASSWORD=«p14»" -d mssql
[smtp]⏎host = mail⏎pass = «a14»
[remote]⏎type = s3⏎secret_access_key = «b40»
fernet_key = «u43»=
elasticsearch.password: "«u20»"
  routing_key: «h32»
api-keys:⏎  - «a32»⏎  - «a32»
  encrypt = "«b43»="
<wsse:Password Type="PasswordText">«w»</wsse:Password>
<add key="ClearTextPassword" value="«l52»" />
<meta-data android:name="com.maps.API_KEY" android:value="«a39»"/>
<string name="facebook_client_token">«h32»</string>
"ConnectionStrings": { "Default": "Host=pg;Username=app;Password=«p12»" }
{ "appId": "app", "password": "«u34»", "tenant": "corp" }
{"ParameterKey":"DBMasterPassword","ParameterValue":"«w»"}
"mcpServers": {"crm": {"args": ["-y", "crm-mcp", "--access-token", "«a40»"]}}
{"github-oauth": {"github.com": "«h40»"}}
{"kty":"oct","k":"«u43»"}
db_password = {⏎  "sensitive" = true⏎  "value" = "«p16»"⏎}
let apiKey: String = "«h40»"
static NSString *const kClientSecret = @"«a32»";
my $dbpass = '«w»';
local redis_password = "«a16»"
api_token <- "«a30»"
Dim pwd As String = "«w»"
props.put("password", "«p12»");
.basicAuth("svc", "«p14»")
cfg.AuthToken = `«h48»`
app.config['SECRET_KEY'] = b'«p24»'
app.use(session({ secret: '«p20»', resave: false }))
cipher = Fernet(b"«u43»=")
driver = GraphDatabase.driver(uri, auth=("neo4j", "«l14»"))
Settings(debug=False, db_user='app', db_pass='«w»', workers=4)
ENV['MAILER_PASSWORD'] ||= '«a16»'
proxy_set_header Authorization "Basic «b30»==";
SetEnv DB_PASSWD «p12»
rootpw⇥«w»
username admin privilege 15 secret «w»
mongosh "mongodb://db:27017" --username root --password '«p12»'
influx setup --token «u86»== --force
gitlab-runner register --registration-token «u20» --url https://gl
ngrok config add-authtoken «a27»_«a21»
npm config set //npm.corp.io/:_authToken «a40»
ldapsearch -x -D cn=admin -w «w» -b dc=corp
unzip -P «w» backup.zip
http -a me:«w» api.corp.io/items
nmcli dev wifi connect Office password «w»
printf '%s' '«a32»' | docker login -u ci --password-stdin
echo 'deploy:«w»' | chpasswd
127.0.0.1:6379> AUTH «a20»
sqlplus scott/«w»@orcl
engine = create_engine("mysql+pymysql://etl:«=Pa55w0rd!x»@10.0.0.9/dwh")
ftp://upload:«w»@files.corp.io/in
DRIVER={ODBC Driver 18};SERVER=s;UID=u;PWD={«p14»}
origin⇥https://x-access-token:«a40»@github.com/corp/app (fetch)
wss://stream.corp.io/feed?apikey=«l32»
https://fn.azurewebsites.net/api/run?code=«u54»==
https://storage.googleapis.com/b/o?X-Goog-Expires=900&X-Goog-Signature=«h256»
Proxy-Authorization: Basic «b24»
{'Content-Type': 'application/json', 'api-key': '«h32»'}
send: b'GET / HTTP/1.1\r\nHost: a\r\nX-Vault-Token: «a28»\r\n\r\n'
-H 'cookie: _ga=GA1.2.1; remember_user_token=«a60»'
{"name": "session", "value": "«u64»", "domain": ".corp.io", "httpOnly": true}
ALTER USER 'root'@'localhost' IDENTIFIED WITH mysql_native_password BY '«w»';
CREATE LOGIN etl WITH PASSWORD = N'«p14»';
 id | username | password⏎----+----------+----------⏎  1 | admin    | «w»
Key                  Value⏎---                  -----⏎secret_id            «g»
Password for the elastic user: «u20»
Login with admin / «w»
  Client secret:   «a40»
Error: invalid API key «a32» provided
tests/conf.py:12:    ADMIN_PWD = "«w»"
<     password: «p12»⏎---⏎>     password: «p12»
␛[32m+STRIPE_KEY=sk_live_«a24»␛[m
-----BEGIN PGP PRIVATE KEY BLOCK-----⏎⏎«b64»⏎«b20»⏎=«b4»⏎-----END PGP PRIVATE KEY BLOCK-----
PRIVATE_KEY="-----BEGIN EC PRIVATE KEY----- «b64» «b40» -----END EC PRIVATE KEY-----"
pasted hf_«a34» by mistake
"""

SECOND_VALIDATION_LOOKALIKES = r"""
AWS_WEB_IDENTITY_TOKEN_FILE=/var/run/secrets/eks.amazonaws.com/serviceaccount/token
private_key: ~/.ssh/id_ed25519
tlsSecret: wildcard-corp-io-2025
secret: projects/123456789/secrets/db-password/versions/3
password = random_password.db2.result
password: !vault |
DB_PASSWORD=op://prod/db/password
password: <%= ENV['DB_PASSWORD'] %>
Password=$(SqlPassword);
let token = lexer.next_token()?;
token: Token<'a>,
apiKey: config.providers.s3.apiKey,
const passwordSchema = z.string().min(8);
password_confirmation: params[:password_confirmation]
key = hashlib.sha256(data).hexdigest()
SECRET_KEY = env.str("DJANGO_SECRET_KEY")
PASSWORD_REGEX = r"^(?=.*\d).{8,}$"
PASSWORD_RESET_TIMEOUT = 259200
"password": {"type": "string", "minLength": 8}
password VARCHAR(255) NOT NULL,
Enter password:⏎Welcome to the MySQL monitor.
Password last set    12/03/2024 09:14:22
second pass: 1532ms
SLACK_BOT_TOKEN=xoxb-your-bot-token
aws_secret_access_key = <SECRET_ACCESS_KEY>
curl -u "$USER:$API_TOKEN" https://api.corp.io
Token: gho_************************************
GPG_KEY=A035C8C19219BA821ECEA86B64E628F8D684696D
Key fingerprint: SHA256:«b43»
key: ${{ runner.os }}-node-${{ hashFiles('package-lock.json') }}
<li key="item-«h8»">
SOURCE_COMMIT=«h40»
client_id = "«a32»"
"tool_use_id": "toolu_01«a22»"
secret/db-credentials-«l10» created
ssh -p 2222 deploy@10.0.0.7
"""

THIRD_VALIDATION_SECRETS = r"""
SHELL=/bin/bash⏎SENDGRID_APIKEY=«a40»⏎TERM=xterm
LDAP_BIND_CREDENTIALS=«p14»
SESSION_SECRET=«h64»
ALGOLIA_ADMIN_KEY=«h32»
COOKIE_SIGNING_KEY='«b44»'
FTP_PASSWD=«=Winter#2023»
DATABASE_URL="postgresql://owner:«a16»@ep-1.aws.neon.tech/db?sslmode=require"
CELERY_BROKER=redis://:«h24»@redis:6379/1
Name                 Value⏎----                 -----⏎SQL_PASSWORD         «w»
    environment:⏎      MONGO_INITDB_ROOT_PASSWORD: «a14»
      - "GF_SECURITY_ADMIN_PASSWORD=«w»"
        - name: OAUTH_CLIENT_SECRET⏎          value: '«u32»'
env: [{name: SMTP_PASSWORD, value: «w»}]
adminPassword: "«p12»"
  bearer_token: «a44»
  sharedSecret: «b32»
[database]⏎passwd = "«w»"
auth_token = '«h32»'
mail.smtp.pass=«a12»
ossrhPassword=«b24»
ssl.truststore.password = «w»
<apiKey>«g»</apiKey>
<user username="admin" password="«w»" roles="manager-gui"/>
<entry key="db.password" value="«p12»"/>
provider "aws" {⏎  secret_key = "«b40»"⏎}
"primary_access_key": "«b86»==",
{"db":{"host":"h","user":"u","pass":"«w»"}}
{"installed":{"client_id":"1.apps","client_secret":"«u24»"}}
{"level":"info","body":"{\"email\":\"a@b.io\",\"password\":\"«w»\"}"}
{ accessKeyId: 'x', secretAccessKey: '«b40»' }
export const MAPS_API_KEY = '«u39»';
this.password = "«p10»";
private const string ApiSecret = "«h48»";
$config['smtp_pass'] = '«w»';
@api_token = "«a32»"
Password: "«w»",
let secret = String::from("«a32»");
boto3.client("s3", aws_secret_access_key="«b40»")
headers = {"X-API-KEY": "«a32»"}
headers["Authorization"] = "Token «h40»"
HTTPBasicAuth('api', '«h32»')
new NetworkCredential("svc", "«p12»")
System.setProperty("javax.net.ssl.trustStorePassword", "«w»");
os.environ.setdefault("SECRET_KEY", "«p40»")
AssertionError: assert {'token': '«a32»'} == {}
psql "host=db user=app password=«w»"
mysql --user=root --password=«p12» -e 'select 1'
mysqladmin -u root password '«w»'
curl -sS --user "ci:«h34»" https://jenkins/job/a/build
curl -X POST -d '{"username":"a","password":"«w»"}' https://h/login
curl -H "x-api-key:«a40»" https://h
podman login --username me --password «a20» quay.io
oc login --token=sha256~«u43» --server=https://api:6443
mvn deploy -Drepo.password=«w»
terraform apply -var 'admin_password=«p16»'
heroku config:set SECRET_TOKEN=«h48»
aws rds create-db-instance --master-user-password «p14» --engine mysql
gpg --batch --passphrase «w» -d a.gpg
mc alias set local http://minio:9000 admin «a20»
mount -t cifs //nas/a /mnt -o username=me,password=«w»,vers=3.0
git clone https://me:«a20»@bitbucket.org/t/r.git
jdbc:sqlserver://h:1433;databaseName=d;user=sa;password=«p12»;
cache.redis.windows.net:6380,password=«b43»=,ssl=True
https://api.corp.io/v1/items?limit=5&api_key=«a32»
Open http://127.0.0.1:8888/lab?token=«h48»
https://app.corp.io/reset-password/«u43»
authorization: bearer «l40»
X-Hub-Secret: «h40»
Cookie: PHPSESSID=«l26»
default login anonymous password «w»
*:5432:*:postgres:«w»
[testpypi]⏎  password: pypi-Ag«u90»
:rubygems_api_key: «h48»
PresharedKey = «b43»=
wpa_passphrase=«=tangerine42»
GRANT ALL ON app.* TO 'u'@'%' IDENTIFIED BY '«w»';
UPDATE users SET password='«w»' WHERE id=1;
db.createUser({user: "app", pwd: "«p12»", roles: []})
Username: admin⏎Password: «a12»
Your new access token is «a40»
ssh to the box as root, the password's «w»
    31⇥  "apiSecret": "«a48»",
deploy/values.yaml:18:  rootPassword: «a16»
+JWT_SIGNING_SECRET=«u48»
␛[36mapi_1  |␛[0m DB_PASSWORD: ␛[32m'«w»'␛[39m
-----BEGIN ENCRYPTED PRIVATE KEY-----⏎«b64»⏎«b44»⏎-----END ENCRYPTED PRIVATE KEY-----
leaked: github_pat_«a22»_«a59»
gsk_«a52»
whsec_«a32»
"""

THIRD_VALIDATION_LOOKALIKES = r"""
VAULT_TOKEN_PATH=/home/ci/.vault-token
keyFile: certs/server2.key
credentialsId: 'nexus-deploy-2'
secret_name = "prod/app/db-2024"
password = data.aws_ssm_parameter.db.value
PASSWORD="$1"
MYSQL_PASSWORD=%MYSQL_PASSWORD%
password: ENC[AES256_GCM,data:«b16»,type:str]
api_key=args.api_key,
const token = await getToken(user1);
password_bytes = password.encode("utf-8")
secretKey: Uint8Array;
key = f"user:{user_id}:v2"
tokens = enc.encode_batch(texts)[0:512]
auth: oauth2
token_type: "Bearer"
"passwordPolicy": "min12chars"
password_encryption = scram-sha-256
"password": "",
label="Confirm password"
Password must be 8-64 characters long.
pass 2/3 complete
Total tokens: 1,204,551
API_TOKEN=<paste token here>
client_secret: REPLACE_ME
postgresql://USER:PASSWORD@HOST:5432/DB
Authorization: Bearer $ACCESS_TOKEN
"api_key": "sk-...a1B2"
AWS_ACCESS_KEY_ID=AKIAIOSFODNN7EXAMPLE
signingkey = 3AA5C34371567BD2
"ETag": "«h32»"
TRACE_ID=«h32»
github.com/golang-jwt/jwt/v5 v5.2.1 h1:«b43»=
tests/test_auth.py::test_password_reset[user1] PASSED
"""

SECRET_TEMPLATES = [
    DEVELOPMENT_SECRETS,
    FIRST_VALIDATION_SECRETS,
    SECOND_VALIDATION_SECRETS,
    THIRD_VALIDATION_SECRETS,
]
LOOKALIKE_TEMPLATES = [
    DEVELOPMENT_LOOKALIKES,
    FIRST_VALIDATION_LOOKALIKES,
    SECOND_VALIDATION_LOOKALIKES,
    THIRD_VALIDATION_LOOKALIKES,
]
